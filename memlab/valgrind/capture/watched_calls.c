// SPDX-License-Identifier: GPL-2.0-or-later
// Follows watched calls from their entry to their end.
//
// A call has ended when the stack pointer is back where its caller had it. The lowest such value among the
// open calls is the limit. Each return, and each computed jump that moves the stack pointer, compares the
// stack pointer with that limit. Reaching the limit at the call's return address is its return; reaching it
// anywhere else on the same stack means that the call was abandoned.

#include "capture/watched_calls.h"

#include "capture/hooks.h"
#include "capture/ir.h"
#include "capture/stacks.h"
#include "capture/threads.h"
#include "capture/ticks.h"
#include "capture/unwind.h"
#include "platform/internals.h"
#include "platform/system.h"
#include "setup/feature.h"

#include "pub_tool_machine.h"
#include "pub_tool_threadstate.h"

// No two stacks are in use this close together.
enum { SAME_STACK_DISTANCE = 1024 };

#define NO_LIMIT (~(Addr)0)

typedef struct {
   VECTOR(WatchedCall) open; // oldest first. Coroutines interleave theirs
} ThreadCalls;

// A signal handler that interrupts calls is listed after them, as its own calls are not inside those. Like a
// call, it is over once the stack pointer is back.
static const Watcher signal_handler;

static Bool is_enabled;
static ThreadCalls* threads;
static ThreadCalls* running;

// The lowest stack pointer at which one of the running thread's calls ends.
static Addr limit = NO_LIMIT;

static void update_limit(void)
{
   limit = NO_LIMIT;
   vector_for_each (call, &running->open) {
      call->older_limit = limit;
      limit = MIN_OF(limit, call->caller.sp);
   }
}

static Addr mapping_end(Addr sp)
{
   Addr low;
   Addr high;
   unwind_stack_bounds(sp, &low, &high);
   return high;
}

static Bool share_a_stack(Addr lower, Addr higher)
{
   ThreadId tid = VG_(get_running_tid)();
   return higher - lower < SAME_STACK_DISTANCE ||
      (stacks_is_on_alternate(tid, lower) == stacks_is_on_alternate(tid, higher) &&
         stacks_floor(lower) == stacks_floor(higher) && mapping_end(lower) == mapping_end(higher));
}

const WatchedCall* watched_call_outer(const WatchedCall* call)
{
   for (const WatchedCall* other = call; other-- > running->open.items && other->watcher != &signal_handler;)
      if (other->watcher->group == call->watcher->group && other->caller.sp >= call->caller.sp &&
         share_a_stack(call->caller.sp, other->caller.sp))
         return other;
   return NULL;
}

// A loop that starts at a function's first instruction looks like one more call in the same frame.
static Bool is_already_open(const WatchedCall* call)
{
   for (const WatchedCall* other = call;
        other-- > running->open.items && other->caller.sp == call->caller.sp;)
      if (other->watcher == call->watcher && other->caller.ip == call->caller.ip)
         return True;
   return False;
}

static void on_entry(GuestState* state, const void* data)
{
   const Watcher* watcher = data;
   vector_reserve(&running->open, running->open.count + 1);
   WatchedCall* call = &running->open.items[running->open.count];
   call->watcher = watcher;
   call->caller = cpu_caller_frame(state);
   for (UInt i = 0; i < watcher->n_arguments; i++)
      call->arguments[i] = *cpu_argument(state, i);

   const WatchedCall* outer = NULL;
   if (running->open.count > 0) {
      if (is_already_open(call))
         return;
      outer = watched_call_outer(call);
   }
   ticks_read(state);
   if (watcher->on_entry(call, outer)) {
      running->open.count++;
      call->older_limit = limit;
      limit = MIN_OF(limit, call->caller.sp);
   }
}

// On x86, a function that returns a struct also takes the hidden pointer off the stack.
ALWAYS_INLINE Bool returns_to(const WatchedCall* call, Addr sp, Addr target)
{
   return sp - call->caller.sp <= CPU_RETURN_POP && call->caller.ip == cpu_call_address(target);
}

// With a link register, a function that jumps on to another has the stack pointer of its caller.
static Bool goes_on_by_jump(const WatchedCall* call, const GuestState* state)
{
   if (!CPU_HAS_LINK_REGISTER)
      return False;
   UnwindRegs caller = cpu_caller_frame(state);
   return caller.sp == call->caller.sp && caller.ip == call->caller.ip;
}

// Whether a call on another stack has lost its frame, as when a coroutine is dropped.
static Bool has_lost_its_frame(const WatchedCall* call)
{
   Addr slot = call->watcher == &signal_handler ? 0 : cpu_return_slot(&call->caller);
   return slot && (!system_is_readable(slot, sizeof(Addr)) || *(const Addr*)slot != call->caller.ip + 1);
}

static void abandon(const WatchedCall* call)
{
   if (call->watcher->on_abandoned)
      call->watcher->on_abandoned(call);
}

static void remove_call(ThreadCalls* thread, SizeT index)
{
   WatchedCall* call = &thread->open.items[index];
   VG_(memmove)(call, call + 1, (--thread->open.count - index) * sizeof *call);
}

static NEVER_INLINE void close_calls(const GuestState* state, Addr sp, Addr target)
{
   for (SizeT i = running->open.count; i-- > 0;) {
      WatchedCall* call = &running->open.items[i];
      if (returns_to(call, sp, target)) {
         if (call->watcher->on_return)
            call->watcher->on_return(call, cpu_result(state));
      } else if (call->caller.sp <= sp && !goes_on_by_jump(call, state) &&
         (share_a_stack(call->caller.sp, sp) || has_lost_its_frame(call))) {
         abandon(call);
      } else {
         continue;
      }
      remove_call(running, i);
   }
   update_limit();
}

static void on_limit_reached(GuestState* state, Addr target)
{
   Addr sp = cpu_current_frame(state).sp;
   const WatchedCall* call = &running->open.items[running->open.count - 1];
   ticks_read(state);
   if (call->older_limit <= sp || !returns_to(call, sp, target)) {
      close_calls(state, sp, target);
      return;
   }
   if (call->watcher->on_return)
      call->watcher->on_return(call, cpu_result(state));
   running->open.count--;
   limit = call->older_limit;
}

// Finds the last value that the block gives the stack pointer.
static IRExpr* new_stack_pointer(const IRSB* block)
{
   for (Int i = block->stmts_used; i-- > 0;) {
      const IRStmt* statement = block->stmts[i];
      if (statement->tag == Ist_Put && statement->Ist.Put.offset == CPU_OFFSET_SP)
         return statement->Ist.Put.data;
   }
   return NULL;
}

static IRSB* add_limit_check(IRSB* block, Addr start)
{
   Bool is_computed_jump = block->jumpkind == Ijk_Boring && block->next->tag != Iex_Const;
   IRExpr* sp = block->jumpkind == Ijk_Ret || is_computed_jump ? new_stack_pointer(block) : NULL;
   if (!sp && block->jumpkind == Ijk_Ret)
      sp = ir_get_word(block, CPU_OFFSET_SP);
   if (!sp)
      return block;
   IRDirty* call = unsafeIRDirty_0_N(0, "memlab_call_ended",
      VG_(fnptr_to_fnentry)(on_limit_reached), mkIRExprVec_2(IRExpr_GSPTR(), block->next));
   IRExpr* lowest = ir_assign(block, IRExpr_Load(Iend_LE, CPU_WORD_TYPE, ir_word((UWord)&limit)));
   call->guard = ir_binary(block, sizeof(Addr) == 8 ? Iop_CmpLE64U : Iop_CmpLE32U, lowest, sp);
   ir_declare_state(call, Ifx_Read, CPU_OFFSET_REGISTERS, CPU_REGISTERS_SIZE);
   ir_declare_state(call, Ifx_Read, TICKS_OFFSET, sizeof(ULong));
   addStmtToIRSB(block, IRStmt_Dirty(call));
   return block;
}

void watch_calls_enable(void)
{
   is_enabled = True;
}

void watch_function(Addr function, const Watcher* watcher)
{
   tl_assert(is_enabled && watcher->n_arguments <= MAX_WATCHED_ARGUMENTS);
   hooks_observe(function, on_entry, watcher);
}

// A discarded translation stays in memory, so the one that called this helper can still run to its end.
void watch_running_function(Addr function, const Watcher* watcher)
{
   watch_function(function, watcher);
   VG_(discard_translations)(function, 1, "memlab");
}

static Bool start(void)
{
   if (is_enabled)
      threads = VG_(calloc)("memlab.calls", VG_N_THREADS, sizeof(ThreadCalls));
   return is_enabled;
}

static void on_thread_resumed(ThreadId tid)
{
   running = &threads[tid];
   update_limit();
}

static void on_thread_ended(ThreadId tid)
{
   ThreadCalls* thread = &threads[tid];
   while (thread->open.count > 0)
      abandon(&thread->open.items[--thread->open.count]);
   if (thread == running)
      limit = NO_LIMIT;
}

static void on_signal_entered(ThreadId tid, Int signal, Bool uses_alternate_stack)
{
   if (threads[tid].open.count > 0)
      vector_push(&threads[tid].open, (WatchedCall){&signal_handler, {.sp = VG_(get_SP)(tid)}});
}

static void on_signal_returned(ThreadId tid, Int signal)
{
   // It need not be the latest: a handler may switch to a coroutine that then returns from its own.
   ThreadCalls* thread = &threads[tid];
   for (SizeT i = thread->open.count; i-- > 0;) {
      const WatchedCall* call = &thread->open.items[i];
      if (call->watcher == &signal_handler && call->caller.sp == VG_(get_SP)(tid)) {
         remove_call(thread, i);
         return;
      }
   }
}

// It starts after the features that use it.
const Feature watched_calls_feature = {
   .start = start,
   .instrument = add_limit_check,
   .thread_resumed = on_thread_resumed,
   .thread_ended = on_thread_ended,
   .signal_entered = on_signal_entered,
   .signal_returned = on_signal_returned,
};
