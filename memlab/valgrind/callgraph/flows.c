// SPDX-License-Identifier: GPL-2.0-or-later
// Threads, coroutines and signal handlers.
//
// Nothing here knows the bounds of a machine stack: coroutines keep theirs anywhere, even inside a frame of
// another. A flow is recognised by the stack pointers of its open calls instead.

#include "callgraph/flows.h"

#include "callgraph/cpu_calls.h"
#include "capture/ticks.h"

#include "pub_tool_machine.h"
#include "pub_tool_threadstate.h"

// A flow is nearly always resumed in one of its innermost frames, so those are indexed.
enum { N_INDEXED_CALLS = 6 };

// With up to this many suspended flows, searching all of them is cheap.
enum { FEW_FLOWS = 64 };

typedef struct {
   CallStack* stack;
   Bool awaits_handler;
} ThreadFlow;

static ThreadFlow* threads;
static ThreadFlow* current;
static Bool new_threads_collect;

static VECTOR(CallStack*) suspended;
static WordMap suspended_by_sp;

void flows_start(Bool threads_collect)
{
   new_threads_collect = threads_collect;
}

void flows_select(ThreadId tid)
{
   if (!threads)
      threads = VG_(calloc)("memlab.flows", VG_N_THREADS, sizeof(ThreadFlow));
   current = &threads[tid];
   if (!current->stack) {
      current->stack = call_stack_new();
      current->stack->is_toggled = new_threads_collect;
   }
   if (current->stack != recorder.stack)
      recorder_run(current->stack);
}

static UInt indexed_sps(const CallStack* stack, Addr* sps)
{
   UInt count = 0;
   if (stack->left_at)
      sps[count++] = stack->left_at;
   for (const OpenCall* call = stack->top; call > stack->base && count < N_INDEXED_CALLS; call--)
      if (!open_call_is_jump(call))
         sps[count++] = call->sp;
   return count;
}

static void take_suspended(CallStack* stack)
{
   Addr sps[N_INDEXED_CALLS];
   for (UInt i = indexed_sps(stack, sps); i-- > 0;)
      word_map_remove(&suspended_by_sp, sps[i]);
   CallStack* last = suspended.items[--suspended.count];
   last->place = stack->place;
   suspended.items[stack->place] = last;
}

static void suspend(CallStack* stack)
{
   Addr sps[N_INDEXED_CALLS];
   UInt count = indexed_sps(stack, sps);
   if (count == 0) {
      call_stack_delete(stack);
      return;
   }
   for (UInt i = 0; i < count; i++) {
      // If another suspended flow has a frame at the same address, its memory has been reused, so it has
      // ended.
      CallStack* ended = (CallStack*)word_map_get(&suspended_by_sp, sps[i]);
      if (ended && ended != stack) {
         take_suspended(ended);
         call_stack_delete(ended);
      }
      *word_map_slot(&suspended_by_sp, sps[i]) = (UWord)stack;
   }
   stack->place = suspended.count;
   vector_push(&suspended, stack);
}

// Gives the stack that was running.
static CallStack* switch_to(CallStack* stack)
{
   CallStack* previous = current->stack;
   stack->is_toggled = previous->is_toggled;
   stack->left_at = 0;
   current->stack = stack;
   recorder_run(stack);
   return previous;
}

void flows_begin_new(void)
{
   suspend(switch_to(call_stack_new()));
}

// The call that stays on top when `function` goes on with this stack pointer, or NULL if it has no such
// frame.
static const OpenCall* find_frame(const CallStack* stack, const Function* function, Addr sp)
{
   const OpenCall* call = stack->top;
   // A signal interrupted the function itself.
   if (stack->left_at && sp + CPU_SETJMP_PUSH >= stack->left_at && sp < call->sp &&
      call->edge->callee == function)
      return call;
   const OpenCall* left = NULL;
   for (; call > stack->base && call->sp <= sp; call--)
      left = open_call_is_jump(call) ? left : call;
   // On x86, a longjmp comes back with the arguments of setjmp still on the stack.
   Bool is_placed = left && (left->sp == sp || left->edge->site->caller == function);
   for (const OpenCall* near = call; !is_placed && near > stack->base && near->sp - sp <= CPU_SETJMP_PUSH;
        near--)
      if (!open_call_is_jump(near) && near->edge->site->caller == function)
         return near - 1;
   if (!left)
      return NULL;
   // A frame may have grown for its call, as when arguments go on the stack.
   Bool is_caller = left->edge->site->caller == function;
   return left->sp == sp || (is_caller && call > stack->base) ? left - 1 : NULL;
}

static CallStack* find_suspended(Function* function, Addr sp)
{
   CallStack* stack = (CallStack*)word_map_get(&suspended_by_sp, sp);
   if (stack && find_frame(stack, function, sp))
      return stack;
   if (function->starts_flows && suspended.count > FEW_FLOWS)
      return NULL;
   for (SizeT i = suspended.count; i-- > 0;)
      if (find_frame(suspended.items[i], function, sp))
         return suspended.items[i];
   return NULL;
}

static Bool is_above_outermost_call(const CallStack* stack, Addr sp)
{
   return stack->top > stack->base && stack->base[1].sp && stack->base[1].sp < sp;
}

Bool flows_land(Function* function, Addr sp)
{
   call_stack_save(recorder.stack);
   Bool is_indexed = word_map_get(&suspended_by_sp, sp) != 0;
   // Rule out the running stack quickly if sp is above all its calls. Otherwise a deep flow that yields to a
   // higher address would be walked to its end at each switch.
   Bool is_elsewhere = is_indexed && is_above_outermost_call(recorder.stack, sp);
   const OpenCall* top = is_elsewhere ? NULL : find_frame(recorder.stack, function, sp);
   // Another coroutine that runs the same function may lie between two of this stack's frames.
   Bool is_exact = top && top[1].sp == sp;
   CallStack* other = !top || (!is_exact && is_indexed) ? find_suspended(function, sp) : NULL;
   function->starts_flows = !top && !other;
   if (other) {
      top = find_frame(other, function, sp);
      take_suspended(other);
      suspend(switch_to(other));
   }
   while (top && recorder.top > top)
      recorder_pop();
   return top != NULL;
}

void flows_thread_resumed(ThreadId tid)
{
   flows_select(tid);
   if (UNLIKELY(current->awaits_handler)) {
      current->awaits_handler = False;
      Edge* edge = counters_edge(counters_site(&outside, 0, 0), VG_(get_IP)(tid));
      recorder_push(edge, VG_(get_SP)(tid) + CPU_RETURN_POP);
   }
}

void flows_thread_ended(ThreadId tid)
{
   if (threads && threads[tid].stack) {
      call_stack_delete(threads[tid].stack);
      threads[tid] = (ThreadFlow){0};
   }
}

void flows_signal_entered(ThreadId tid, Int signal, Bool uses_alternate_stack)
{
   // A fault is delivered from inside a block, before the thread has handed back its count.
   ULong known = ledger.clock.instructions;
   ticks_read_thread(tid);
   ledger.clock.instructions = MAX_OF(known, ledger.clock.instructions);

   flows_select(tid);
   current->stack->left_at = VG_(get_SP)(tid);
   flows_begin_new();
   current->awaits_handler = True;
}

void flows_signal_returned(ThreadId tid, Int signal)
{
   flows_select(tid);
   Addr sp = VG_(get_SP)(tid);
   CallStack* interrupted = (CallStack*)word_map_get(&suspended_by_sp, sp);
   if (interrupted && interrupted->left_at == sp) {
      take_suspended(interrupted);
      call_stack_delete(switch_to(interrupted));
   } else if (!flows_land(function_at(VG_(get_IP)(tid), NULL), sp)) {
      // The handler has changed the context, and not to one that is known.
      flows_begin_new();
   }
}

void flows_for_each(void (*action)(CallStack* stack))
{
   for (ThreadId tid = 1; threads && tid < VG_N_THREADS; tid++)
      if (threads[tid].stack)
         action(threads[tid].stack);
   vector_for_each (stack, &suspended)
      action(*stack);
}
