// SPDX-License-Identifier: GPL-2.0-or-later
// The calls that are open in one flow of control: a thread, a coroutine or a signal handler.
//
// Each stack has a clock of its own, which counts the instructions that were collected while it ran. So the
// cost of a call is one subtraction, and switching to another stack does not touch the open calls.

#pragma once

#include "callgraph/counters.h"
#include "heap/accounts.h"

typedef struct {
   Edge* edge;
   Addr sp; // as it will be after the return. A tail call has that of the call that it continues
   ULong start;
   ULong is_counted;   // false if collection has been off ever since the call was made
   struct Path* path;  // NULL until something is allocated under the call
   UInt outer_open_at; // for a tail call: what to put back in its edge
   Bool has_flipped;   // for an edge that toggles: whether this call did so
} OpenCall;

typedef struct {
   OpenCall* base; // stands for no call
   OpenCall* top;
   UInt capacity;
   ULong clock;
   VECTOR(const Function*) flipped_by; // the open functions that --toggle-collect names, each once
   Bool is_toggled;                    // the state of its thread, apart from that
   Addr left_at;                       // the stack pointer when it was suspended
   SizeT place;                        // in the list of suspended stacks
} CallStack;

// The state of the running stack, which translated code uses.
typedef struct {
   OpenCall* top;
   OpenCall* limit; // a block that starts below this has room for all its calls
   ULong mask;      // all ones while collecting, else 0
   ULong offset;    // the stack's clock is (instructions & mask) + offset
   CallStack* stack;
   Bool is_stopped; // for all threads
} Recorder;

enum { MAX_CALLS_IN_BLOCK = 24 };

extern Recorder recorder;

CallStack* call_stack_new(void);
void call_stack_delete(CallStack* stack);

// Brings the stack's `top` and `clock` up to date, if it is the running one.
void call_stack_save(CallStack* stack);

// Adds the cost so far of each open call to its edge.
void call_stack_settle(CallStack* stack);

// Once the counters are zero: the open calls count as if they were made now.
void call_stack_restart(CallStack* stack);

// The rest works on the running stack, and needs the ledger's clock to be up to date.

void recorder_run(CallStack* stack);

// After a change to anything that decides whether to collect.
void recorder_update_collection(void);

void recorder_make_room(void);

// The top call's edge toggles.
void recorder_enter_toggled(void);

ALWAYS_INLINE ULong recorder_clock(void)
{
   return (ledger.clock.instructions & recorder.mask) + recorder.offset;
}

ALWAYS_INLINE Bool open_call_is_jump(const OpenCall* call)
{
   return call->edge->site->return_address == 0;
}

ALWAYS_INLINE void recorder_push(Edge* edge, Addr sp)
{
   if (UNLIKELY(recorder.top >= recorder.limit))
      recorder_make_room();
   OpenCall* call = ++recorder.top;
   *call = (OpenCall){edge, sp, recorder_clock(), recorder.mask, NULL, edge->open_at};
   edge->calls.value -= recorder.mask;
   edge->open_at = call - recorder.stack->base;
   if (UNLIKELY(edge->toggles))
      recorder_enter_toggled();
}

ALWAYS_INLINE void recorder_pop(void)
{
   const OpenCall* call = recorder.top--;
   call->edge->instructions.value += recorder_clock() - call->start;
   call->edge->open_at = call->outer_open_at;
   if (UNLIKELY(call->edge->toggles) && call->has_flipped) {
      recorder.stack->flipped_by.count--;
      recorder_update_collection();
   }
}

// For translated code that is about to pop one call, when there is none left for it.
void recorder_push_nothing(void);
