// SPDX-License-Identifier: GPL-2.0-or-later
// Works out what a jump or an unusual return means for the open calls.

#include "callgraph/transfers.h"

#include "callgraph/flows.h"
#include "capture/ticks.h"

enum {
   NEAR_BYTES = 1024, // a stack pointer that is set this close below the top call is on the same stack
   RESOLVER_BYTES = 4 * sizeof(Addr), // the most that a stub pushes, with the return address
};

ALWAYS_INLINE Bool is_stack_empty(void)
{
   return recorder.top == recorder.stack->base;
}

// Functions may tail-call one another for ever, and that must not fill the stack. So an edge is opened only
// once in a chain of tail calls.
ALWAYS_INLINE Bool is_open_in_chain(const Edge* edge)
{
   const OpenCall* base = recorder.stack->base;
   return edge->open_at <= (SizeT)(recorder.top - base) && base[edge->open_at].edge == edge &&
      base[edge->open_at].sp == recorder.top->sp;
}

ALWAYS_INLINE void tail_call(Edge* edge, Addr target)
{
   const OpenCall* top = recorder.top;
   if (UNLIKELY(target != edge->callee->start) && edge->callee != &linkage_stubs) {
      // A part that the compiler moved out of line, such as f.cold, goes back into the middle of f.
      if (open_call_is_jump(top) && top->edge->site->caller == edge->callee) {
         recorder_pop();
         return;
      }
   }
   if (UNLIKELY(is_open_in_chain(edge)) && !edge->callee->is_passage)
      edge->calls.value -= recorder.mask;
   else
      recorder_push(edge, top->sp);
}

// A passage only forwards a call. Replaces the open call of the passage with a call of the target.
static void leave_passage(Function* passage, Addr target, Addr sp)
{
   OpenCall call = *recorder.top;
   recorder_pop();
   Edge* edge = counters_edge(call.edge->site, target);
   // For lazy binding, a stub passes arguments on the stack to the dynamic linker's resolver.
   if (passage == &linkage_stubs && sp + CPU_RETURN_POP < call.sp && call.sp - sp <= RESOLVER_BYTES)
      edge->callee->is_passage = True;
   if (edge->site->return_address)
      recorder_push(edge, call.sp);
   else
      tail_call(edge, target);
}

void transfer_jump(const GuestState* state, Edge* edge, Addr target)
{
   ticks_read(state);
   tail_call(edge, target);
}

// Control has come to a frame that no open call leads to.
static void arrive(Edge* edge, Addr target, Addr sp)
{
   Addr top_sp = recorder.top->sp;
   if (!edge->site->may_switch_stack || (sp < top_sp && top_sp - sp <= NEAR_BYTES)) {
      tail_call(edge, target);
   } else {
      flows_begin_new();
      recorder_push(edge, sp + CPU_RETURN_POP);
   }
}

void transfer_computed_jump(const GuestState* state, CallSite* site, Addr target)
{
   ticks_read(state);
   Addr sp = cpu_current_frame(state).sp;
   if (UNLIKELY(site->caller->is_passage) && recorder.top->edge->callee == site->caller) {
      leave_passage(site->caller, target, sp);
      return;
   }
   Edge* edge = counters_edge(site, target);
   Bool is_entry = target == edge->callee->start || edge->callee == &linkage_stubs;
   if (edge->callee == site->caller && !is_entry)
      return;
   Bool keeps_frame = !site->may_switch_stack && sp < recorder.top->sp;
   if (LIKELY(is_entry && sp + CPU_RETURN_POP == recorder.top->sp) || keeps_frame ||
      edge->callee == &linkage_stubs)
      tail_call(edge, target);
   else if (is_entry || !flows_land(edge->callee, sp))
      arrive(edge, target, sp);
}

static NEVER_INLINE void return_elsewhere(CallSite* site, Addr target, Addr sp)
{
   // On x86, the dynamic linker's resolver goes on to the function with a return.
   if (site->caller->is_passage && recorder.top->edge->callee == site->caller) {
      leave_passage(site->caller, target, sp);
      return;
   }
   Edge* edge = counters_edge(site, target);
   if (recorder.top->sp == sp) {
      // The return address was changed, as by a retpoline; or there was none, as for a signal handler.
      while (recorder.top->sp == sp)
         recorder_pop();
      if (!is_stack_empty() && target == edge->callee->start)
         tail_call(edge, target);
   } else if (target == edge->callee->start || !flows_land(edge->callee, sp)) {
      // Code that was running before its stack was known returns to callers that were never seen.
      if (!is_stack_empty() || target == edge->callee->start)
         arrive(edge, target, sp);
   }
}

void transfer_return(const GuestState* state, CallSite* site, Addr target)
{
   ticks_read(state);
   Addr sp = cpu_current_frame(state).sp;
   const OpenCall* call = recorder.top;
   while (open_call_is_jump(call))
      call--;
   if (LIKELY(call->sp == sp && call->edge->site->return_address == target)) {
      while (recorder.top >= call)
         recorder_pop();
   } else {
      return_elsewhere(site, target, sp);
   }
   recorder_push_nothing();
}

void transfer_toggled_call(const GuestState* state)
{
   ticks_read(state);
   recorder_enter_toggled();
}
