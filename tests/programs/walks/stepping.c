// SPDX-License-Identifier: GPL-2.0-or-later
// Walks the heap between the instructions of the allocator, from the handler of the CPU's single-step trap.
// lint-flags: -Imemlab -D_GNU_SOURCE -Wno-missing-field-initializers

#include <signal.h>
#include <stdio.h>
#include <ucontext.h>

#include "checking.h"
#include "image/sources/own_process.h"
#include "workload.h"

#ifdef __x86_64__

enum { TRAP_FLAG = 0x100, RED_ZONE = 128 };

extern const char __executable_start[], etext[]; // NOLINT(bugprone-reserved-identifier)

static struct {
   ImageThread thread;
   Addr outermost_frame;
   ULong random;
   UInt stride;
   ULong n_walks, n_wrong, n_doubtful, most_unread;
} stepping;

// A block that the thread points to is reachable, and so does no harm.
static Bool is_in_hand(Addr start)
{
   for (SizeT i = 0; i < MAX_REGISTERS; i++)
      if (stepping.thread.registers[i] == start)
         return True;
   vector_for_each (word, &stepping.thread.vectors)
      if (*word == start)
         return True;
   for (const Addr* word = (Addr*)(stepping.thread.sp - RED_ZONE); (Addr)word < stepping.outermost_frame;
        word++)
      if (*word == start)
         return True;
   return False;
}

static void describe_thread(const mcontext_t* context)
{
   static const int in_dwarf_order[] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP,
      REG_RSP, REG_R8, REG_R9, REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
   ImageThread* thread = &stepping.thread;
   for (SizeT i = 0; i < COUNT_OF(in_dwarf_order); i++)
      thread->registers[i] = context->gregs[in_dwarf_order[i]];
   thread->ip = context->gregs[REG_RIP];
   thread->sp = context->gregs[REG_RSP];
   thread->thread_pointer = (Addr)__builtin_thread_pointer();
   thread->vectors.items = (UWord*)context->fpregs->_xmm;
   // The upper halves of the registers follow the old part of the saved state, whose end says how far.
   const struct _fpx_sw_bytes* sizes = (const void*)((const char*)(context->fpregs + 1) - sizeof *sizes);
   thread->vectors.count = (sizes->xstate_size - offsetof(struct _libc_fpstate, _xmm)) / sizeof(UWord);
}

static void on_step(int signal, siginfo_t* information, void* context)
{
   (void)signal, (void)information;
   Addr previous_ip = stepping.thread.ip; // an instruction with the prefix `rep` traps in each round
   describe_thread(&((ucontext_t*)context)->uc_mcontext);
   Bool is_in_workload = stepping.thread.ip - (Addr)__executable_start < (Addr)(etext - __executable_start);
   if (is_in_workload || stepping.thread.ip == previous_ip ||
      next_random((uint64_t*)&stepping.random) % stepping.stride != 0)
      return;
   Image image;
   HeapWalk walk;
   take_image(&image, &stepping.thread, 1);
   walk_heap(&image, &walk);
   Comparison comparison = compare(&walk, is_in_hand);
   stepping.n_walks++;
   stepping.n_doubtful += walk.unread_bytes[UNREAD_CHANGING] > 0;
   stepping.most_unread = MAX_OF(stepping.most_unread, comparison.unread);
   if (walk.refusal[0] || comparison.invented || comparison.missed || walk.unread_bytes[UNREAD_DAMAGED]) {
      const Region* code = image_region_at(&image, stepping.thread.ip);
      HChar place[256];
      text_format(
         place, sizeof place, "%s+0x%llx", code->path, stepping.thread.ip - code->start + code->offset);
      print_result(place, &walk, comparison);
      stepping.n_wrong++;
   }
   heap_walk_free(&walk);
   image_of_own_process_free(&image);
}

static void flip_trap_flag(void)
{
   __asm__ volatile(
      "sub %1, %%rsp; pushf; xorq %0, (%%rsp); popf; add %1, %%rsp" ::"i"(TRAP_FLAG), "i"(RED_ZONE)
      : "memory", "cc");
}

void walk_in_mid_call(ULong seed, UInt n_calls, UInt stride)
{
   static char stack[1 << 18];
   sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
   sigaction(
      SIGTRAP, &(struct sigaction){.sa_sigaction = on_step, .sa_flags = SA_SIGINFO | SA_ONSTACK}, NULL);
   Worker worker = {seed, 1000, .is_plain = true};
   stepping.outermost_frame = (Addr)__builtin_frame_address(0);
   stepping.stride = stride;
   stepping.random = seed;
   flip_trap_flag();
   for (UInt i = 0; i < n_calls; i++)
      make_call(&worker);
   flip_trap_flag();
   printf(
      "{\"name\": \"steps\", \"walks\": %llu, \"wrong\": %llu, \"doubtful\": %llu, \"most_unread\": %llu}\n",
      stepping.n_walks, stepping.n_wrong, stepping.n_doubtful, stepping.most_unread);
}

#else

void walk_in_mid_call(ULong seed, UInt n_calls, UInt stride)
{
   (void)seed, (void)n_calls, (void)stride;
   ASSERT_OR_SAY(False, "only amd64 can step through itself");
}

#endif
