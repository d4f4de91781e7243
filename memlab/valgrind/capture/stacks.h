// SPDX-License-Identifier: GPL-2.0-or-later
// Where the program's stacks are, and which parts of them are dead.
//
// A part counts as dead only on a stack whose bounds are known: wrongly skipping memory would invent a leak.

#pragma once

#include "platform/range_map.h"

// Anything smaller is not taken for a stack, so that freeing a small block needs no look-up.
enum { STACKS_MIN_SIZE = 2048 };

// How many known stacks lie in heap blocks.
extern SizeT stacks_n_in_heap;

// Memory that is meant for a thread's stack, and memory that is meant for a coroutine's.
void stacks_add_for_thread(Addr start, Addr end);
void stacks_add_for_context(Addr start, Addr end);

// Memory that the thread at `sp` has chosen for another thread's stack.
void stacks_add_supplied(Addr start, Addr end, Addr sp);

// An empty range turns it off.
void stacks_set_alternate(ThreadId tid, Addr start, Addr end);

// The memory is unmapped or freed.
void stacks_forget(Addr start, Addr end);

void stacks_thread_started(ThreadId tid);

// The thread will never run again.
void stacks_thread_ended(ThreadId tid, Addr sp);

void stacks_switch_context(ThreadId tid, Addr sp, Addr next_sp);
void stacks_entering_alternate_stack(ThreadId tid);

Bool stacks_is_on_alternate(ThreadId tid, Addr sp);
Bool stacks_is_on_any_stack(Addr address);
Bool stacks_overlap(Addr start, Addr end);

// The lowest address that a frame below `sp` may safely be taken to reach, or 0 if no bound is known.
Addr stacks_floor(Addr sp);

// Of the stack that the thread was started on, up to its top. Empty if its bounds are not known.
Range stacks_live_part(ThreadId tid);

// Adds every dead part to the set.
void stacks_collect_dead(RangeMap* dead);

// Adds every known stack, whole.
void stacks_collect_all(RangeMap* all);
