// SPDX-License-Identifier: GPL-2.0-or-later
// Stacks of open calls, their clocks, and whether they collect.

#include "callgraph/call_stack.h"

Recorder recorder;

CallStack* call_stack_new(void)
{
   CallStack* stack = VG_(calloc)("memlab.call_stack", 1, sizeof(CallStack));
   stack->capacity = MAX_CALLS_IN_BLOCK + 16;
   stack->top = stack->base = VG_(malloc)("memlab.open_calls", stack->capacity * sizeof(OpenCall));
   *stack->base = (OpenCall){&no_edge, .is_counted = True};
   return stack;
}

void call_stack_delete(CallStack* stack)
{
   call_stack_settle(stack);
   if (stack == recorder.stack)
      recorder.stack = NULL;
   vector_free(&stack->flipped_by);
   VG_(free)(stack->base);
   VG_(free)(stack);
}

void call_stack_save(CallStack* stack)
{
   if (stack && stack == recorder.stack) {
      stack->top = recorder.top;
      stack->clock = recorder_clock();
   }
}

void call_stack_settle(CallStack* stack)
{
   call_stack_save(stack);
   for (OpenCall* call = stack->top; call > stack->base; call--) {
      call->edge->instructions.value += stack->clock - call->start;
      call->start = stack->clock;
   }
}

void call_stack_restart(CallStack* stack)
{
   call_stack_save(stack);
   for (OpenCall* call = stack->top; call > stack->base; call--) {
      call->start = stack->clock;
      call->is_counted = False;
   }
   if (stack == recorder.stack)
      recorder_update_collection();
}

static void set_collection(ULong clock)
{
   const CallStack* stack = recorder.stack;
   Bool is_flipped = stack->flipped_by.count % 2;
   recorder.mask = stack->is_toggled != is_flipped && !recorder.is_stopped ? ~0ULL : 0;
   recorder.offset = clock - (ledger.clock.instructions & recorder.mask);
   // A call counts if anything was collected during it.
   for (OpenCall* call = recorder.top; recorder.mask && !call->is_counted; call--) {
      call->is_counted = True;
      call->edge->calls.value++;
   }
}

static void load_bounds(const CallStack* stack)
{
   recorder.top = stack->top;
   recorder.limit = stack->base + stack->capacity - MAX_CALLS_IN_BLOCK - 2;
}

void recorder_run(CallStack* stack)
{
   call_stack_save(recorder.stack);
   recorder.stack = stack;
   load_bounds(stack);
   set_collection(stack->clock);
}

void recorder_update_collection(void)
{
   if (recorder.stack)
      set_collection(recorder_clock());
}

void recorder_make_room(void)
{
   CallStack* stack = recorder.stack;
   SizeT depth = recorder.top - stack->base;
   stack->capacity *= 2;
   stack->base = VG_(realloc)("memlab.open_calls", stack->base, stack->capacity * sizeof(OpenCall));
   stack->top = stack->base + depth;
   load_bounds(stack);
}

// As in callgrind, only the outermost call of a recursion toggles.
void recorder_enter_toggled(void)
{
   OpenCall* call = recorder.top;
   call->has_flipped = True;
   vector_for_each (function, &recorder.stack->flipped_by)
      call->has_flipped &= *function != call->edge->callee;
   if (call->has_flipped)
      vector_push(&recorder.stack->flipped_by, call->edge->callee);
   recorder_update_collection();
}

void recorder_push_nothing(void)
{
   if (UNLIKELY(recorder.top >= recorder.limit))
      recorder_make_room();
   (++recorder.top)->edge = &no_edge;
}
