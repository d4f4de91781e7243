// SPDX-License-Identifier: GPL-2.0-or-later
// Recognises calls and signal frames. An image may come from another CPU, so the layouts are spelt out.

#include "image/unwinding/machine_code.h"

enum { SIGINFO_BYTES = 128 };

// The length of an indirect call on amd64, without prefixes, from the two bytes after its first.
static UInt indirect_call_length(UInt mod_rm, UInt sib)
{
   UInt mode = mod_rm >> 6;
   if (mode == 3)
      return 2;
   Bool has_sib = (mod_rm & 7) == 4;
   Bool lacks_base = mode == 0 && ((has_sib ? sib : mod_rm) & 7) == 5;
   return 2 + has_sib + (mode == 1 ? 1 : mode == 2 || lacks_base ? 4 : 0);
}

static Bool follows_amd64_call(Memory* memory, Addr address)
{
   enum { LONGEST = 7 };
   UChar code[LONGEST + 1] = {0};
   if (!memory->read(memory, address - LONGEST, code, LONGEST))
      return False;
   for (UInt length = 2; length <= LONGEST; length++) {
      const UChar* call = &code[LONGEST - length];
      if (call[0] == 0xe8 && length == 5)
         return True;
      if (call[0] == 0xff && (call[1] >> 3 & 7) == 2 && indirect_call_length(call[1], call[2]) == length)
         return True;
   }
   return False;
}

Bool code_follows_call(Memory* memory, Cpu cpu, Addr return_address)
{
   if (cpu == CPU_AMD64)
      return follows_amd64_call(memory, return_address);
   UInt code;
   if (!memory->read(memory, (return_address & ~(Addr)1) - sizeof code, &code, sizeof code))
      return False;
   // Each line has bl and blr, or their like.
   if (cpu == CPU_ARM64)
      return code >> 26 == 0x25 || (code & 0xfefff000) == 0xd63f0000;
   if (return_address & 1)
      return (code & 0xc000f800) == 0xc000f000 || (code >> 16 & 0xff87) == 0x4780;
   return (code >> 24 & 0xf) == 0xb || code >> 25 == 0x7d || (code & 0x0ffffff0) == 0x012fff30;
}

#define CODE_IS(code, bytes) (memcmp(code, bytes, sizeof(bytes) - 1) == 0)

// "mov r7, #number; svc 0" in ARM code, and in Thumb code with a long or a short mov.
#define IS_ARM_CALL(code, number)                                                                      \
   (CODE_IS(code, number "\x70\xA0\xE3\0\0\0\xEF") || CODE_IS(code, "\x4F\xF0" number "\x07\0\xDF") || \
      CODE_IS(code, number "\x27\0\xDF"))

Int code_sigreturn_context(Memory* memory, Cpu cpu, Addr ip)
{
   UChar code[9];
   if (!memory->read(memory, cpu == CPU_ARM ? ip & ~(Addr)1 : ip, code, cpu == CPU_AMD64 ? 9 : 8))
      return NOT_SIGRETURN;
   if (cpu == CPU_AMD64)
      return CODE_IS(code, "\x48\xC7\xC0\x0F\0\0\0\x0F\x05") || CODE_IS(code, "\xB8\x0F\0\0\0\x0F\x05")
         ? 0
         : NOT_SIGRETURN;
   if (cpu == CPU_ARM64)
      return CODE_IS(code, "\x68\x11\x80\xD2\x01\0\0\xD4") ? SIGINFO_BYTES : NOT_SIGRETURN;
   return IS_ARM_CALL(code, "\x77") ? 0 : IS_ARM_CALL(code, "\xAD") ? SIGINFO_BYTES : NOT_SIGRETURN;
}

Bool registers_of_context(Memory* memory, Cpu cpu, Addr ucontext, Registers* registers)
{
   // amd64 saves its registers in an order of its own. The others keep DWARF's, and then comes the ip.
   static const UChar amd64_places[] = {13, 12, 14, 11, 9, 8, 10, 15, 0, 1, 2, 3, 4, 5, 6, 7, 16};
   CpuFacts facts = cpu_facts(cpu);
   Addr first = ucontext + (cpu == CPU_AMD64 ? 40 : cpu == CPU_ARM64 ? 184 : 32);
   UInt ip_number = cpu == CPU_ARM ? 15 : facts.count;
   *registers = (Registers){.was_interrupted = True, .known = (1ULL << facts.count) - 1};
   for (UInt i = 0; i <= ip_number; i++) {
      UInt place = cpu == CPU_AMD64 ? amd64_places[i] : i;
      if (!memory_read_word(memory, first + place * facts.word_size, &registers->values[i]))
         return False;
   }
   registers->ip = registers->values[ip_number];
   return True;
}
