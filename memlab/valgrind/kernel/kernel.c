// SPDX-License-Identifier: GPL-2.0-or-later
// Watches system calls for what a leak search must know, and keeps what the kernel holds for each thread.

#include "capture/threads.h"
#include "kernel/aio.h"
#include "kernel/descriptors.h"
#include "kernel/forked_threads.h"
#include "kernel/rings.h"
#include "kernel/signal_values.h"
#include "scanning/mapping_kinds.h"
#include "setup/feature.h"

#include "pub_tool_threadstate.h"
#include "pub_tool_vkiscnums.h"

typedef enum { OWN_STACK, SIGNAL_STACK, ROBUST_LIST, EXIT_WORD, N_THREAD_POINTERS } ThreadPointer;

static const Keeper thread_keepers[N_THREAD_POINTERS] = {
   [OWN_STACK] = {HEURISTIC_TLS, "the stack"}, // glibc puts the thread's variables there too
   [SIGNAL_STACK] = {HEURISTIC_KERNEL, "the signal stack"},
   [ROBUST_LIST] = {HEURISTIC_KERNEL, "the robust list"},
   [EXIT_WORD] = {HEURISTIC_KERNEL, "the exit word"},
};

typedef struct {
   UWord pointers[N_THREAD_POINTERS];
} ThreadPointers;

// By Valgrind's id. A thread that ends with the process keeps them, for the search at exit.
static ThreadPointers* of_thread;

static Bool start(void)
{
   return True;
}

static void on_thread_created(ThreadId parent, ThreadId child)
{
   if (!of_thread)
      of_thread = VG_(calloc)("memlab.kernel", VG_N_THREADS, sizeof(ThreadPointers));
   of_thread[child] = (ThreadPointers){{0}};
}

static void on_thread_resumed(ThreadId tid)
{
   of_thread[tid].pointers[OWN_STACK] = thread_of(tid)->first_sp - 1;
}

static void on_signal(ThreadId tid, Int signal, Bool uses_alternate_stack)
{
   signal_values_note_delivery(signal);
}

static void before_syscall(ThreadId tid, UInt number, const UWord* arguments)
{
   if (number == __NR_exit && threads_count_alive() > 1)
      of_thread[tid] = (ThreadPointers){{0}};
   aio_before_syscall(number, arguments);
   rings_before_syscall(number, arguments);
}

static void follow_thread_call(UWord* pointers, UInt number, const UWord* arguments)
{
   vki_stack_t stack;
   if (number == __NR_sigaltstack && system_copy_if_readable(arguments[0], &stack, sizeof stack))
      pointers[SIGNAL_STACK] = stack.ss_flags & VKI_SS_DISABLE ? 0 : (UWord)stack.ss_sp;
   else if (number == __NR_set_robust_list)
      pointers[ROBUST_LIST] = arguments[0];
   else if (number == __NR_set_tid_address)
      pointers[EXIT_WORD] = arguments[0];
}

static void after_syscall(ThreadId tid, UInt number, const UWord* arguments, SysRes result)
{
   aio_after_syscall(number, arguments, result);
   if (sr_isError(result) && number != __NR_close)
      return;
   follow_thread_call(of_thread[tid].pointers, number, arguments);
   descriptors_after_syscall(number, arguments, sr_Res(result));
   mapping_kinds_after_syscall(number, arguments, sr_Res(result));
   rings_after_syscall(number, arguments, sr_Res(result));
   signal_values_after_syscall(number, arguments, sr_Res(result));
}

// Epoll instances and rings are shared with the parent, and stay. So do the other threads' own pointers,
// which count as theirs from here on.
static void in_forked_child(ThreadId tid)
{
   for (ThreadId other = 1; other < VG_N_THREADS; other++) {
      for (UInt i = 0; i < N_THREAD_POINTERS && other != tid; i++)
         forked_threads_inherit(other, of_thread[other].pointers[i]);
      if (other != tid)
         of_thread[other] = (ThreadPointers){{0}};
   }
   forked_threads_in_child();
   aio_forget_all();
   descriptors_forget_notices(ANY_SIGNAL);
   signal_values_forget_all();
}

void held_for_each(UInt heuristics, HeldVisitor visit)
{
   for (ThreadId tid = 1; of_thread && tid < VG_N_THREADS; tid++) {
      for (UInt i = 0; i < N_THREAD_POINTERS; i++) {
         Keeper keeper = thread_keepers[i];
         keeper.thread = thread_of(tid)->number + 1;
         if (of_thread[tid].pointers[i] && SET_HAS(heuristics, keeper.rule))
            visit(&keeper, of_thread[tid].pointers[i]);
      }
   }
   if (SET_HAS(heuristics, HEURISTIC_KERNEL)) {
      aio_for_each_held(visit);
      descriptors_for_each_held(visit);
      rings_for_each_held(visit);
      signal_values_for_each_held(visit);
   }
   if (SET_HAS(heuristics, HEURISTIC_FORKED))
      forked_threads_for_each_held(visit);
}

void held_collect_spent(UInt heuristics, RangeMap* spent)
{
   if (SET_HAS(heuristics, HEURISTIC_KERNEL)) {
      aio_collect_spent(spent);
      rings_collect_spent(spent);
   }
}

const Feature kernel_feature = {
   .start = start,
   .thread_created = on_thread_created,
   .thread_resumed = on_thread_resumed,
   .signal_entered = on_signal,
   .before_syscall = before_syscall,
   .after_syscall = after_syscall,
   .before_fork = forked_threads_before_fork,
   .in_forked_child = in_forked_child,
};
