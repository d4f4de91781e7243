// SPDX-License-Identifier: GPL-2.0-or-later
// The bounds of the heap, and the marks on pages.

#include "losses/notes.h"

Notes notes;

void notes_start(void)
{
   allocator.note_size = sizeof(Note);
   notes.marks = host_map(N_MARKS);
}

void notes_take_in(const NotedBlock* block)
{
   Addr end = block->start + block->size + 1;
   if (LIKELY(notes_may_point(block->start) && notes_may_point(end)))
      return;
   Addr lowest = notes.extent ? MIN_OF(notes.lowest, block->start) : block->start;
   notes.extent = MAX_OF(notes.lowest + notes.extent, end + 1) - lowest;
   notes.lowest = lowest;
}

void notes_for_each_marked(Addr start, Addr end, RangeVisitor visit, void* context)
{
   for (Addr next; start < end; start = next) {
      next = start + MIN_OF(end - start, MARKED_PAGE - start % MARKED_PAGE);
      if (*notes_mark_of(start))
         visit(start, next, context);
   }
}

static void mark_copy(Addr start, Addr end, void* distance)
{
   *notes_mark_of(start + *(const Addr*)distance) |= MARK_POINTERS;
   *notes_mark_of(end - 1 + *(const Addr*)distance) |= MARK_POINTERS;
}

void notes_copy_marks(Addr to, Addr from, SizeT length)
{
   notes_for_each_marked(from, from + length, mark_copy, &(Addr){to - from});
}

static void clear_mark(Addr start, Addr end, void* context)
{
   *notes_mark_of(start) = 0;
}

void notes_clear_marks(Addr start, Addr end)
{
   notes_for_each_marked(start, end, clear_mark, NULL);
}
