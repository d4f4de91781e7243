// SPDX-License-Identifier: GPL-2.0-or-later
// Works out which system call our signal has cut short.
//
// The sighting in /proc is the best source. But reading it takes the right to trace the program, and the
// thread may have moved on since. Then a hook's note must tell, or on amd64 the instructions before the call.

#include "native/halting/calls.h"

#include "common/system/reading.h"
#include "native/halting/noted_calls.h"
#include "native/stacks/object_table.h"
#include "native/stacks/own_memory.h"

enum { MAX_NOTE_DISTANCE = 1024, MAX_CALL_NUMBER = 1024 };

#ifdef __x86_64__

enum { FIRST_INTACT_ARGUMENT = 0, CODE_BYTES = 32, MAX_LENGTH = 10, RAX = 0, RCX = 1, RSP = 4, R11 = 11 };

// One of the few instructions that set up a call's arguments.
typedef struct {
   UInt length; // 0 for any other
   Int target;  // the register that it sets, in the CPU's numbering; or -1
   Bool has_value;
   UWord value;
} Move;

static UInt operand_length(const UChar* mod_rm)
{
   UInt mode = mod_rm[0] >> 6;
   Bool has_sib = mode != 3 && (mod_rm[0] & 7) == RSP;
   Bool lacks_base = mode == 0 && (mod_rm[has_sib] & 7) == 5;
   return 1 + has_sib + (mode == 1 ? 1 : mode == 2 || lacks_base ? 4 : 0);
}

static Move decode(const UChar* code, const ucontext_t* context)
{
   enum { XOR = 0x31, WIDEN = 0x63, STORE = 0x89, LOAD = 0x8b, ADDRESS = 0x8d, CONSTANT = 0xb8 };
   static const UChar places[] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
      REG_R8, REG_R9, REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
   UInt prefix = (code[0] & 0xf0) == 0x40 ? code[0] : 0;
   const UChar* at = code + (prefix != 0);
   if ((at[0] & ~7) == CONSTANT && !(prefix & 8))
      return (Move){at + 5 - code, (at[0] & 7) | (prefix & 1) << 3, True, *(const UInt*)(at + 1)};
   Int reg = (at[1] >> 3 & 7) | (prefix & 4) << 1;
   Int other = at[1] >> 6 == 3 ? (Int)((at[1] & 7) | (prefix & 1) << 3) : -1;
   Move move = {at + 1 + operand_length(at + 1) - code, at[0] == XOR || at[0] == STORE ? other : reg};
   if (at[0] == XOR) {
      move.has_value = reg == other;
   } else if (at[0] == STORE) {
      move.has_value = reg != RAX && reg != RCX && reg != R11;
      move.value = context->uc_mcontext.gregs[places[reg]];
   } else if (at[0] == LOAD && prefix == 0x48 && at[1] == 0x44 && at[2] == 0x24 && at[3] < 0x80) {
      move.has_value = True;
      move.value = *(const UWord*)(CONTEXT_SP(context) + at[3]);
   } else if (at[0] != LOAD && at[0] != ADDRESS && at[0] != WIDEN) {
      move.length = 0;
   }
   return move;
}

// Since 2.41, glibc makes most calls in one stub. Its caller got the number as its seventh argument.
static long number_in_shared_stub(OwnMemory* own, const ucontext_t* context)
{
   Registers registers;
   own->unwinder.find_tables = objects_find_tables;
   if (!registers_of_context(&own->unwinder.memory, OWN_CPU, (Addr)context, &registers) ||
      unwinder_step(&own->unwinder, &registers) != STEP_TO_CALLER)
      return UNKNOWN_CALL;
   UChar code[CODE_BYTES];
   Addr caller_sp = registers.values[cpu_facts(OWN_CPU).sp];
   if (!own->unwinder.memory.read(&own->unwinder.memory, registers.ip - sizeof code, code, sizeof code) ||
      unwinder_step(&own->unwinder, &registers) != STEP_TO_CALLER)
      return UNKNOWN_CALL;
   // It must have passed that very word on: mov offset(%rsp), %rsi.
   Addr slot = registers.values[cpu_facts(OWN_CPU).sp];
   for (UInt i = 0; i + 5 <= sizeof code; i++)
      if (memcmp(&code[i], "\x48\x8b\x74\x24", 4) == 0 && caller_sp + code[i + 4] == slot)
         return *(const long*)slot;
   return UNKNOWN_CALL;
}

// Code cannot be decoded backwards. So this looks for an instruction that sets rax, and from which other
// moves lead exactly to the call.
static long number_in_registers(const ucontext_t* context)
{
   static const UChar shared_stub[] = {
      0x48, 0x89, 0xf0, 0x48, 0x89, 0xd7, 0x48, 0x89, 0xce, 0x4c, 0x89, 0xc2};
   enum { SHARED_STUB_PLACE = 2 };
   OwnMemory own;
   own_memory_open(&own, 0, 0);
   UChar code[CODE_BYTES + MAX_LENGTH] = {0};
   if (!own.unwinder.memory.read(
          &own.unwinder.memory, CONTEXT_IP(context) - 2 - CODE_BYTES, code, CODE_BYTES))
      return UNKNOWN_CALL;
   if (memcmp(code + SHARED_STUB_PLACE, shared_stub, sizeof shared_stub) == 0)
      return number_in_shared_stub(&own, context);
   for (UInt start = CODE_BYTES - 2; start > 0; start--) {
      Move first = decode(&code[start], context);
      Bool has_other_prefix = (code[start - 1] & 0xf0) == 0x40 && (code[start - 1] & 5);
      if (!first.length || first.target != RAX || has_other_prefix)
         continue;
      UInt at = start + first.length;
      Bool is_constant = code[start] == 0xb8 || code[start] == 0x31;
      for (Move next; is_constant && at < CODE_BYTES && (next = decode(&code[at], context)).length &&
           next.target != RAX;)
         at += next.length;
      if (at == CODE_BYTES)
         return first.has_value && (UInt)first.value < MAX_CALL_NUMBER ? (Int)first.value : UNKNOWN_CALL;
   }
   return UNKNOWN_CALL;
}

#else

enum { FIRST_INTACT_ARGUMENT = 1 };

static long number_in_registers(const ucontext_t* context)
{
#ifdef __aarch64__
   return (Int)context->uc_mcontext.regs[8];
#else
   return (long)context->uc_mcontext.arm_r7;
#endif
}

#endif

static Bool fits_sighting(const ucontext_t* context, const Sighting* sighting, Addr end_of_call)
{
   if (sighting->kind != SIGHTING_ASLEEP || sighting->sp != CONTEXT_SP(context) ||
      sighting->ip != end_of_call)
      return False;
   long arguments[N_CALL_ARGUMENTS];
   context_call_arguments(context, arguments);
   for (UInt i = FIRST_INTACT_ARGUMENT; i < N_CALL_ARGUMENTS; i++)
      if (arguments[i] != sighting->call.arguments[i])
         return False;
   return FIRST_INTACT_ARGUMENT == 0 || number_in_registers(context) == sighting->call.number;
}

// libc may pass an int on with other upper bits.
static const CallNote* fitting_note(const ucontext_t* context, const SystemCall* call)
{
   const CallNote* note = call_note;
   if ((Addr)note - CONTEXT_SP(context) > MAX_NOTE_DISTANCE || !system_can_read((Addr)note))
      return NULL;
   // libc adds the second argument of this one.
   if (FIRST_INTACT_ARGUMENT > 0 && number_in_registers(context) == __NR_rt_sigsuspend)
      return note;
   for (UInt i = FIRST_INTACT_ARGUMENT; i < COUNT_OF(note->arguments); i++)
      if ((Int)note->arguments[i] != (Int)call->arguments[i])
         return NULL;
   return note;
}

Bool cut_call_identify(const ucontext_t* context, const Sighting* sighting, CutCall* cut)
{
   *cut = (CutCall){.has_first_argument = FIRST_INTACT_ARGUMENT == 0};
   context_call_arguments(context, cut->call.arguments);
   const CallNote* note = fitting_note(context, &cut->call);
   cut->start_ns = note ? note->start_ns : 0;
   cut->was_seen_asleep = fits_sighting(context, sighting, CONTEXT_IP(context));
   cut->was_seen_elsewhere = !cut->was_seen_asleep && sighting->kind != SIGHTING_NONE;
   if (cut->was_seen_asleep)
      cut->call = sighting->call;
   else if (note && objects_is_recorder(CONTEXT_IP(context)))
      cut->call.number = note->number;
   else
      cut->call.number = number_in_registers(context);
   if (!cut->has_first_argument && note)
      cut->call.arguments[0] = note->arguments[0];
   // That is how arm64 pauses. With no descriptors, their address does not matter.
   Bool polls_nothing = cut->call.number == __NR_ppoll && cut->call.arguments[1] == 0;
   if (polls_nothing)
      cut->call.arguments[0] = 0;
   cut->has_first_argument |= note || cut->was_seen_asleep || polls_nothing;
   return cut->call.number >= 0;
}

Bool cut_call_was_rewound(const ucontext_t* context, const Sighting* sighting)
{
   return fits_sighting(context, sighting, CONTEXT_IP(context) + context_call_length(context));
}
