// SPDX-License-Identifier: GPL-2.0-or-later
// Where the program's stacks are, and which parts of them are dead.
//
// A part counts as dead only on a stack whose bounds are known: wrongly skipping memory would invent a leak.

#pragma once

#include "support/range_map.h"

// How many known stacks lie in heap blocks.
extern SizeT stacks_n_in_heap;

void stacks_start(void);

// Memory that is meant for a thread's stack, and memory that is meant for a coroutine's.
void stacks_add_for_thread(Addr start, Addr end);
void stacks_add_for_context(Addr start, Addr end);

// The memory is unmapped or freed.
void stacks_forget(Addr start, Addr end);

void stacks_thread_started(ThreadId tid);

// The thread will never run again.
void stacks_thread_ended(ThreadId tid, Addr sp);

void stacks_entering_alternate_stack(ThreadId tid);

Bool stacks_is_on_any_stack(Addr address);
Bool stacks_overlap(Addr start, Addr end);

// The lowest address that a frame below `sp` may safely be taken to reach, or 0 if no bound is known.
Addr stacks_floor(Addr sp);

// Adds every dead part to the set.
void stacks_collect_dead(RangeMap* dead);
