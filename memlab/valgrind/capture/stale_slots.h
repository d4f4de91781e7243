// SPDX-License-Identifier: GPL-2.0-or-later
// Tells which slots of live stack frames still hold what an earlier frame left there.
//
// When a frame is made, its words are copied to a side table, and a store to a slot erases the copy. A word
// that equals its copy is stale, and the search ignores it. The program's memory is only ever read.

#pragma once

#include "platform/cpu.h"

#include "pub_tool_tooliface.h"

enum {
   STALE_TABLE_SIZE = 32 << 20, // addresses this far apart share a place. Only the places in use take memory
   STALE_TABLE_MARGIN = 64 << 10, // translated code may add an offset of up to this size to a place
   STALE_STACK_SIZE = 8 << 20,    // an address this close above the stack pointer is taken to be on the stack
};

// The array has a margin, then the table, and then a dump. Translated code writes to the dump when an address
// turns out not to be on a stack.
extern UWord stale_table[(STALE_TABLE_SIZE + 4 * STALE_TABLE_MARGIN) / sizeof(UWord)];
enum { STALE_TABLE_DUMP = STALE_TABLE_SIZE + 2 * STALE_TABLE_MARGIN };

ALWAYS_INLINE UWord* stale_slots_copy_of(Addr slot)
{
   return &stale_table[(STALE_TABLE_MARGIN + slot % STALE_TABLE_SIZE) / sizeof(UWord)];
}

// For a frame of any size. `ip` tells the functions apart, so that each gets its share of time.
void stale_slots_note_frame(Addr start, Addr end, Addr ip);

void stale_slots_erase(Addr start, SizeT length);

// For what memlab itself writes for the program, whose stack pointer is `sp`.
ALWAYS_INLINE void stale_slots_note_write(Addr start, SizeT length, Addr sp)
{
   if (start - sp < STALE_STACK_SIZE && length >= sizeof(UWord))
      stale_slots_erase(start, length);
}

void stale_slots_note_kernel_write(CorePart part, ThreadId tid, Addr start, SizeT length);

// Just before Valgrind saves the thread's registers there.
void stale_slots_note_signal_frame(ThreadId tid, Addr start, Addr end);

// The word must be readable, and on a stack.
Bool stale_slots_is_stale(const UWord* slot);
