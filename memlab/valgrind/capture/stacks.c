// SPDX-License-Identifier: GPL-2.0-or-later
// Where the program's stacks are, and which parts of them are dead.

#include "capture/stacks.h"

#include "capture/red_zone.h"
#include "capture/threads.h"
#include "core/support/word_map.h"
#include "heap/allocator.h"
#include "platform/system.h"

#include "pub_tool_aspacemgr.h"
#include "pub_tool_machine.h"
#include "pub_tool_threadstate.h"

enum {
   IS_SUPPLIED = 1 << 0,   // by the program, which may put other data there once it is done with it
   MAY_BE_SHARED = 1 << 1, // its bounds are a mapping's or a block's, which may hold other stacks or data
};

// A stack that no thread is on is dead below where it was left. The program may have come back to it unseen,
// with longjmp or its own assembly, so that place is believed only while the word there is unchanged.
typedef struct {
   Addr start, end;
   Addr left_at;
   UWord word_there;
   Bool is_in_heap;
   Bool has_had_thread;
   UInt doubts;
} Stack;

SizeT stacks_n_in_heap;

// These are two maps because they can overlap: a coroutine's stack may be an array on a thread's stack.
static RangeMap thread_stacks;
static RangeMap context_stacks;

// Each Thread has its own alternate stack. This map of them all tells quickly whether freed memory held one.
static RangeMap alternate_stacks;

// Arrays on one thread's stack that were given to another. They are among the context stacks.
static RangeMap borrowed_arrays;

static Stack* stack_in(const RangeMap* stacks, Addr address)
{
   const Range* range = range_map_find(stacks, address);
   return range ? (Stack*)range->value : NULL;
}

static void forget_in(RangeMap* stacks, Addr start, Addr end)
{
   for (const Range* range; (range = range_map_next(stacks, start)) && range->start < end;) {
      Stack* stack = (Stack*)range->value;
      range_map_cut(stacks, stack->start, stack->end, NULL, NULL);
      stacks_n_in_heap -= stack->is_in_heap;
      VG_(free)(stack);
   }
}

static void add(RangeMap* stacks, Addr start, Addr end, UInt doubts)
{
   if (start >= end || end - start < STACKS_MIN_SIZE)
      return;
   forget_in(stacks, start, end);
   Stack* stack = VG_(malloc)("memlab.stack", sizeof(Stack));
   *stack = (Stack){start, end, .is_in_heap = regions_run_at(start) != NULL, .doubts = doubts};
   stacks_n_in_heap += stack->is_in_heap;
   range_map_set(stacks, start, end, (UWord)stack);
}

void stacks_add_for_thread(Addr start, Addr end)
{
   add(&thread_stacks, start, end, MAY_BE_SHARED);
}

void stacks_add_for_context(Addr start, Addr end)
{
   add(&context_stacks, start, end, IS_SUPPLIED);
}

void stacks_set_alternate(ThreadId tid, Addr start, Addr end)
{
   thread_of(tid)->alternate_stack = (Range){start, end};
   add(&alternate_stacks, start, end, IS_SUPPLIED);
}

// A program may free an alternate stack without turning it off first.
static void forget_alternate_stacks(Addr start, Addr end)
{
   if (!range_map_overlaps(&alternate_stacks, start, end))
      return;
   forget_in(&alternate_stacks, start, end);
   for (ThreadId tid = 1; tid < VG_N_THREADS; tid++) {
      Range* stack = &thread_of(tid)->alternate_stack;
      if (stack->start < end && start < stack->end)
         *stack = (Range){0};
   }
}

void stacks_forget(Addr start, Addr end)
{
   forget_alternate_stacks(start, end);
   forget_in(&thread_stacks, start, end);
   forget_in(&context_stacks, start, end);
   range_map_cut(&borrowed_arrays, start, end, NULL, NULL);
}

Bool stacks_is_on_alternate(ThreadId tid, Addr sp)
{
   const Thread* thread = thread_of(tid);
   return sp - thread->alternate_stack.start < thread->alternate_stack.end - thread->alternate_stack.start;
}

// The known stack that the thread is on, its alternate one aside.
static Stack* stack_of(ThreadId tid, Addr sp)
{
   Stack* context = stack_in(&context_stacks, sp);
   Stack* own = stack_in(&thread_stacks, sp);
   // An array that once was a coroutine's stack may since have gone out of scope.
   Bool is_on_context = context && (!own || context == stack_in(&context_stacks, thread_of(tid)->context_sp));
   return is_on_context ? context : own;
}

// Valgrind does not know of guard regions that were made with madvise.
static Bool is_safe_to_read(Addr word)
{
   return system_is_readable(word, sizeof(Addr)) && system_page_is_readable(word);
}

// On x86 Valgrind writes over the word at sp itself, to pass an argument to libc's clean-up at exit.
static const UWord* word_to_watch(Addr sp)
{
   const UWord* word = (const UWord*)sp + (sizeof(Addr) == 4 && !CPU_HAS_LINK_REGISTER);
   return system_is_readable((Addr)word, sizeof *word) ? word : NULL;
}

static void leave(Stack* stack, Addr sp)
{
   const UWord* word = stack ? word_to_watch(sp) : NULL;
   if (word) {
      stack->left_at = sp;
      stack->word_there = *word;
   }
}

// Where a thread's stack was not announced, a guard page below its mapping tells the bounds.
static void guess_thread_stack(Addr sp)
{
   Slot slot;
   const NSegment* segment = VG_(am_find_nsegment)(sp);
   const NSegment* below = segment ? VG_(am_find_nsegment)(segment->start - 1) : NULL;
   if (allocator_block_around(sp, &slot))
      add(&thread_stacks, slot.start, slot.start + slot_block_size(&slot), IS_SUPPLIED | MAY_BE_SHARED);
   else if (below && segment->kind == SkAnonC && below->kind == SkAnonC && !below->hasR)
      stacks_add_for_thread(segment->start, sp + 1);
}

void stacks_thread_started(ThreadId tid)
{
   thread_of(tid)->first_sp = VG_(get_SP)(tid);
   Addr top = VG_(get_SP)(tid) - 1;
   if (range_map_find(&borrowed_arrays, top)) {
      thread_of(tid)->context_sp = top;
      return;
   }
   if (thread_of(tid)->number == 0) {
      Addr end = VG_(thread_get_stack_max)(tid) + 1;
      stacks_add_for_thread(end - VG_(thread_get_stack_size)(tid), end);
   } else if (!stack_in(&thread_stacks, top)) {
      guess_thread_stack(top);
   }
   Stack* stack = stack_in(&thread_stacks, top);
   if (stack) {
      // A mapping is the thread's own, unless another thread is on it already.
      if (stack->has_had_thread && !stack->left_at)
         stack->doubts |= MAY_BE_SHARED;
      else if (!stack->has_had_thread && !(stack->doubts & IS_SUPPLIED))
         stack->doubts = 0;
      stack->left_at = 0;
      stack->has_had_thread = True;
      forget_in(&context_stacks, stack->start, stack->end);
   }
}

// The lowest live address for a thread that is stopped at `sp`.
static Addr lowest_live(ThreadId tid, Addr sp)
{
   return thread_of(tid)->is_exiting ? sp : sp - red_zone_in_use(VG_(get_IP)(tid));
}

void stacks_add_supplied(Addr start, Addr end, Addr sp)
{
   const Stack* around = stack_in(&thread_stacks, start);
   if (around && around == stack_in(&thread_stacks, sp)) {
      stacks_add_for_context(start, end);
      range_map_set(&borrowed_arrays, start, end, 0);
   } else {
      add(&thread_stacks, start, end, IS_SUPPLIED);
   }
}

void stacks_switch_context(ThreadId tid, Addr sp, Addr next_sp)
{
   leave(stack_of(tid, sp), sp);
   thread_of(tid)->context_sp = next_sp;
   Stack* resumed = stack_of(tid, next_sp);
   if (resumed)
      resumed->left_at = 0;
}

void stacks_entering_alternate_stack(ThreadId tid)
{
   Addr sp = VG_(get_SP)(tid);
   if (!stacks_is_on_alternate(tid, sp))
      thread_of(tid)->interrupted_at = lowest_live(tid, sp);
}

void stacks_thread_ended(ThreadId tid, Addr sp)
{
   Thread* thread = thread_of(tid);
   if (stacks_is_on_alternate(tid, sp)) {
      // From here on, the alternate stack is treated as a suspended coroutine's.
      stacks_add_for_context(thread->alternate_stack.start, thread->alternate_stack.end);
      leave(stack_in(&context_stacks, sp), lowest_live(tid, sp));
      if (is_safe_to_read(thread->interrupted_at))
         leave(stack_of(tid, thread->interrupted_at), thread->interrupted_at);
      thread->alternate_stack = (Range){0};
   } else if (is_safe_to_read(lowest_live(tid, sp))) {
      leave(stack_of(tid, sp), lowest_live(tid, sp));
   }
}

Bool stacks_is_on_any_stack(Addr address)
{
   return stack_in(&thread_stacks, address) || stack_in(&context_stacks, address);
}

Bool stacks_overlap(Addr start, Addr end)
{
   return range_map_overlaps(&thread_stacks, start, end) || range_map_overlaps(&context_stacks, start, end);
}

Addr stacks_floor(Addr sp)
{
   Slot slot;
   const Stack* context = stack_in(&context_stacks, sp);
   if (context && stack_of(VG_(get_running_tid)(), sp) == context)
      return context->start;
   return allocator_block_around(sp, &slot) ? slot.start : 0;
}

// Finds how deep the stack has ever been. A long stretch of zeros marks the end: what lies below it is not
// from any frame.
static Addr lowest_written(const Stack* stack, Addr sp)
{
   enum { UNTOUCHED_BYTES = 2048 };
   Addr lowest = VG_ROUNDDN(sp, sizeof(UWord));
   for (Addr at = lowest - sizeof(UWord); at >= stack->start && lowest - at < UNTOUCHED_BYTES;
        at -= sizeof(UWord)) {
      if ((at + sizeof(UWord) == VG_ROUNDDN(sp, sizeof(UWord)) || VG_IS_PAGE_ALIGNED(at + sizeof(UWord))) &&
         !is_safe_to_read(at))
         break;
      if (*(const UWord*)at)
         lowest = at;
   }
   return lowest;
}

static void mark_thread(ThreadId tid, Addr sp, WordMap* occupied, RangeMap* dead)
{
   const Thread* thread = thread_of(tid);
   Addr live_from = lowest_live(tid, sp);
   if (stacks_is_on_alternate(tid, sp)) {
      range_map_add(dead, thread->alternate_stack.start, live_from);
      live_from = sp = thread->interrupted_at;
   }
   const Stack* stack = stack_of(tid, sp);
   if (stack) {
      *word_map_slot(occupied, (UWord)stack) = True;
      range_map_add(
         dead, stack->doubts & MAY_BE_SHARED ? lowest_written(stack, live_from) : stack->start, live_from);
   }
}

Range stacks_live_part(ThreadId tid)
{
   const Thread* thread = thread_of(tid);
   Addr sp = VG_(get_SP)(tid);
   const Stack* own = stack_in(&thread_stacks, (thread->is_alive ? thread->first_sp : sp) - 1);
   if (!own)
      return (Range){0};
   Addr from = stacks_is_on_alternate(tid, sp) ? thread->interrupted_at : lowest_live(tid, sp);
   if (from < own->start || from >= own->end) // it is running a coroutine
      from = own->left_at ? own->left_at : own->start;
   return (Range){from, own->end};
}

static Bool is_still_as_left(const Stack* stack)
{
   const UWord* word =
      stack->left_at && is_safe_to_read(stack->left_at) ? word_to_watch(stack->left_at) : NULL;
   return word && *word == stack->word_there;
}

// An array on a thread's stack may have gone out of scope, and be live frames by now.
static Bool may_be_out_of_scope(Addr start)
{
   const Stack* around = stack_in(&thread_stacks, start);
   return around && around->has_had_thread;
}

static void mark_left_stacks(const RangeMap* stacks, const WordMap* occupied, RangeMap* dead)
{
   range_map_for_each (range, stacks) {
      const Stack* stack = (const Stack*)range->value;
      if (word_map_get(occupied, (UWord)stack) || !is_still_as_left(stack) ||
         (stacks == &context_stacks && may_be_out_of_scope(stack->start)))
         continue;
      range_map_add(
         dead, stack->doubts ? lowest_written(stack, stack->left_at) : stack->start, stack->left_at);
   }
}

void stacks_collect_dead(RangeMap* dead)
{
   WordMap occupied = {0};
   for (ThreadId tid = 1; tid < VG_N_THREADS; tid++) {
      const Thread* thread = thread_of(tid);
      if (thread->is_alive)
         mark_thread(tid, VG_(get_SP)(tid), &occupied, dead);
      // An alternate stack that no handler is using. After its thread's end, it may hold other data.
      if ((thread->was_alive_at_end || thread->is_alive) &&
         !may_be_out_of_scope(thread->alternate_stack.start))
         if (!thread->is_alive || !stacks_is_on_alternate(tid, VG_(get_SP)(tid)))
            range_map_add(dead, thread->alternate_stack.start, thread->alternate_stack.end);
   }
   mark_left_stacks(&thread_stacks, &occupied, dead);
   mark_left_stacks(&context_stacks, &occupied, dead);
   word_map_free(&occupied);
}

void stacks_collect_all(RangeMap* all)
{
   const RangeMap* kinds[] = {&thread_stacks, &context_stacks, &alternate_stacks};
   for (UInt i = 0; i < COUNT_OF(kinds); i++)
      range_map_for_each (range, kinds[i])
         range_map_add(all, range->start, range->end);
}
