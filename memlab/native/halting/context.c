// SPDX-License-Identifier: GPL-2.0-or-later
// The registers that the kernel has saved for a signal handler.

#include "native/halting/context.h"

#include "common/system/reading.h"
#include "native/stacks/own_memory.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif

static void add_vectors(ImageThread* thread, const void* start, SizeT bytes)
{
   for (const UWord* word = start; bytes >= sizeof *word; bytes -= sizeof *word, word++)
      vector_push(&thread->vectors, *word);
}

static Bool code_before(const ucontext_t* context, UInt* code)
{
   UInt length = context_call_length(context);
   Addr start = CONTEXT_IP(context) - length;
   if (!system_can_read(start) || !system_can_read(start + length - 1))
      return False;
   *code = length == 2 ? *(const UShort*)start : *(const UInt*)start;
   return True;
}

#if defined(__x86_64__)

UInt context_call_length(const ucontext_t* context)
{
   return 2;
}

// The instruction leaves its own end in rcx.
Bool context_follows_system_call(const ucontext_t* context)
{
   UInt code;
   return context->uc_mcontext.gregs[REG_RCX] == CONTEXT_IP(context) && code_before(context, &code) &&
      code == 0x050f;
}

void context_call_arguments(const ucontext_t* context, long arguments[N_CALL_ARGUMENTS])
{
   static const UChar places[] = {REG_RDI, REG_RSI, REG_RDX, REG_R10, REG_R8, REG_R9};
   for (UInt i = 0; i < N_CALL_ARGUMENTS; i++)
      arguments[i] = context->uc_mcontext.gregs[places[i]];
}

Addr own_thread_pointer(void)
{
   Addr pointer;
   __asm__("mov %%fs:0, %0" : "=r"(pointer));
   return pointer;
}

// The registers of x87 and SSE come first. The wider parts of AVX and AVX-512 follow where cpuid says.
static void add_all_vectors(const ucontext_t* context, ImageThread* thread)
{
   enum { MARK_PLACE = 464, SIZE_PLACE = 480, IN_USE_PLACE = 512, EXTENDED_MARK = 0x46505853 };
   static const UChar wide_parts[] = {2, 6, 7};
   static struct {
      UInt size, place;
   } layouts[COUNT_OF(wide_parts)]; // a virtual machine takes long over cpuid

   const struct _libc_fpstate* state = context->uc_mcontext.fpregs;
   if (!state || state == &context->__fpregs_mem)
      return;
   add_vectors(thread, state->_st, sizeof state->_st + sizeof state->_xmm);
   const UChar* bytes = (const UChar*)state;
   if (*(const UInt*)(bytes + MARK_PLACE) != EXTENDED_MARK)
      return;
   for (UInt i = 0, unused[2]; i < COUNT_OF(wide_parts); i++) {
      if (!SET_HAS(*(const UInt*)(bytes + IN_USE_PLACE), wide_parts[i]))
         continue;
      if (!layouts[i].size)
         __cpuid_count(0xd, wide_parts[i], layouts[i].size, layouts[i].place, unused[0], unused[1]);
      if (layouts[i].place + layouts[i].size <= *(const UInt*)(bytes + SIZE_PLACE))
         add_vectors(thread, bytes + layouts[i].place, layouts[i].size);
   }
}

#else

Addr own_thread_pointer(void)
{
   return (Addr)__builtin_thread_pointer();
}

// The kernel saves further registers as a list of these.
typedef struct {
   UInt kind, size; // the size includes these two
} Record;

#ifdef __aarch64__

UInt context_call_length(const ucontext_t* context)
{
   return 4;
}

Bool context_follows_system_call(const ucontext_t* context)
{
   UInt code;
   return code_before(context, &code) && code == 0xd4000001;
}

void context_call_arguments(const ucontext_t* context, long arguments[N_CALL_ARGUMENTS])
{
   for (UInt i = 0; i < N_CALL_ARGUMENTS; i++)
      arguments[i] = (long)context->uc_mcontext.regs[i];
}

// A big record of SVE lies further on, where another record points.
static void add_all_vectors(const ucontext_t* context, ImageThread* thread)
{
   enum { NEON = 0x46508001, SVE = 0x53564501, MORE = 0x45585401, HEADER_BYTES = 16 };
   const UChar* at = context->uc_mcontext.__reserved;
   if (((const Record*)at)->kind != NEON)
      return;
   for (const Record* record; (record = (const Record*)at)->size >= sizeof *record;) {
      if (record->kind == NEON || record->kind == SVE)
         add_vectors(thread, at + HEADER_BYTES, record->size - HEADER_BYTES);
      at = record->kind == MORE ? *(const UChar* const*)(record + 1) : at + record->size;
   }
}

#else

UInt context_call_length(const ucontext_t* context)
{
   enum { THUMB = 0x20 };
   return context->uc_mcontext.arm_cpsr & THUMB ? 2 : 4;
}

Bool context_follows_system_call(const ucontext_t* context)
{
   UInt code;
   return code_before(context, &code) && (code == 0xdf00 || code == 0xef000000);
}

void context_call_arguments(const ucontext_t* context, long arguments[N_CALL_ARGUMENTS])
{
   memcpy(arguments, (const UChar*)context + offsetof(ucontext_t, uc_mcontext.arm_r0),
      N_CALL_ARGUMENTS * sizeof *arguments);
}

static void add_all_vectors(const ucontext_t* context, ImageThread* thread)
{
   enum { VFP = 0x56465001, VFP_BYTES = 32 * 8 };
   const Record* record = (const Record*)context->uc_regspace;
   if (record->kind == VFP)
      add_vectors(thread, record + 1, VFP_BYTES);
}

#endif
#endif

void context_to_thread(const ucontext_t* context, ImageThread* thread)
{
   OwnMemory memory;
   Registers registers;
   own_memory_open(&memory, (Addr)context, (Addr)(context + 1));
   registers_of_context(&memory.unwinder.memory, OWN_CPU, (Addr)context, &registers);
   memcpy(thread->registers, registers.values, sizeof thread->registers);
   thread->ip = CONTEXT_IP(context);
   thread->sp = CONTEXT_SP(context);
   add_all_vectors(context, thread);
}
