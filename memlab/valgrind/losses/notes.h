// SPDX-License-Identifier: GPL-2.0-or-later
// What is kept about each block, and about the pages that pointers to blocks were stored in.

#pragma once

#include "heap/allocator.h"

// The latest thing that happened to a block: a number, shifted, and one of these to say what it counts.
typedef enum {
   NEWS_NONE,
   NEWS_STORED,  // a pointer to it was stored at this spot
   NEWS_DROPPED, // one of several was overwritten at this spot
   NEWS_STORY,
   NEWS_ORPHANED, // the story of a block whose pointer an ended thread still has
} NewsKind;

enum { NEWS_SHIFT = 3, MANY_POINTERS = 0x7FFF };

typedef struct {
   UInt news;
   UInt time; // of the news. Both times wrap around
   UInt birth;
   // Those outside the stack and the block itself. Once it is MANY_POINTERS, the real number is unknown.
   UShort n_pointers;
   UShort trail; // its number, while the block is followed through frames; or 0
} Note;

typedef struct {
   Addr start;
   SizeT size;
   Note* note;
} NotedBlock;

enum {
   MARKED_PAGE_SHIFT = 12,
   MARKED_PAGE = 1 << MARKED_PAGE_SHIFT,
   N_MARKS = sizeof(Addr) == 4 ? 1 << 20 : 1 << 27
};

// A page has had counted pointers, or pointers of a thread that has ended.
enum { MARK_POINTERS = 1, MARK_ORPHANS = 2 };

typedef struct {
   Addr lowest; // every block lies within `extent` bytes from here
   SizeT extent;
   // Only a page with a mark is ever read. Reading others would bring them into memory, or disturb a device.
   UChar* marks;
   UInt time;
} Notes;

extern Notes notes;

void notes_start(void);

ALWAYS_INLINE Bool notes_may_point(UWord word)
{
   return word - notes.lowest < notes.extent;
}

ALWAYS_INLINE Note* note_of_slot(const Slot* slot)
{
   return (Note*)slot->slab->notes + (slot->record - slot->slab->slots);
}

// The live block that the word points at or into.
ALWAYS_INLINE Bool notes_find(UWord word, NotedBlock* block)
{
   Slot slot;
   if (!allocator_block_around(word, &slot))
      return False;
   *block = (NotedBlock){slot.start, slot_block_size(&slot), note_of_slot(&slot)};
   return True;
}

ALWAYS_INLINE void note_news(Note* note, NewsKind kind, UInt number)
{
   note->news = number << NEWS_SHIFT | kind;
   note->time = ++notes.time;
}

ALWAYS_INLINE NewsKind note_kind(const Note* note)
{
   return (NewsKind)(note->news % (1 << NEWS_SHIFT));
}

ALWAYS_INLINE Bool notes_is_earlier(UInt time, UInt other)
{
   return notes.time - time > notes.time - other;
}

ALWAYS_INLINE UChar* notes_mark_of(Addr address)
{
   return &notes.marks[(address >> MARKED_PAGE_SHIFT) % N_MARKS];
}

// For a new block, or one that has grown.
void notes_take_in(const NotedBlock* block);

// Visits the parts of the range that lie in marked pages.
void notes_for_each_marked(Addr start, Addr end, RangeVisitor visit, void* context);

// For contents that move.
void notes_copy_marks(Addr to, Addr from, SizeT length);

// For whole pages that go away.
void notes_clear_marks(Addr start, Addr end);
