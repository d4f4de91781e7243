// SPDX-License-Identifier: GPL-2.0-or-later
// Sets, moves, ages and counts the marks of a range of memory.

#pragma once

#include "core/accounts/use.h"
#include "use/cells.h"

// An age stops growing at the first. Nothing is as old as the second.
enum { MAX_AGE = 15, NEVER_STALE = MAX_AGE + 1 };

void marks_start(void);

void marks_set_long(MarkKind kind, Addr start, SizeT length);

ALWAYS_INLINE void marks_set_short(MarkKind kind, Addr start, SizeT length)
{
   *cell_at(start) |= mark_tables->masks[kind][length][start % CELL_BYTES];
}

// For any range, of any length.
ALWAYS_INLINE void marks_set(MarkKind kind, Addr start, SizeT length)
{
   if (LIKELY(length <= MAX_MARK_BYTES))
      marks_set_short(kind, start, length);
   else
      marks_set_long(kind, start, length);
}

// The ranges of the functions below must have cells.

void marks_clear(Addr start, SizeT length);

// Gives the memory of the range's marks back to the kernel, if that is worth a system call.
void marks_release(Addr start, SizeT length);

// A block begins here now.
void marks_note_birth(Addr start);

// The ranges may overlap.
void marks_copy(Addr to, Addr from, SizeT length);

// For a whole block. What is at least `stale_age` old is stale.
Unused marks_judge(Addr start, SizeT length, UInt stale_age);

// Lists the words of the range that were touched less than `stale_age` ago, and gives how many it has listed.
UInt marks_list_used_words(Addr start, SizeT length, UInt stale_age, Addr* words, UInt capacity);

// Ends a period: the marks for being touched become ages, and all ages grow.
void marks_age(void);
