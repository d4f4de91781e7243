// SPDX-License-Identifier: GPL-2.0-or-later
// What the analyser has said about types. Each question is asked once in a run.
//
// A shape says what a stretch of memory holds: an object of some type, or the insides of a container. A slot
// is one word of a shape.

#pragma once

#include "core/holders/slot_kinds.h"
#include "core/stacks/answers.h"
#include "core/support/vector.h"
#include "core/support/word_map.h"

typedef struct {
   const HChar* file; // without its directory; NULL if unknown
   UInt line;
} Place;

struct Shape;

// A zeroed one is empty, and needs only its symbols.
typedef struct {
   Symbols* symbols;
   WordMap by_handle;
} Shapes;

typedef struct {
   SlotKind kind;
   const HChar* path; // such as ".cache.by_name", or NULL
   Place place;
   struct Shape* target;
   const HChar* container; // the name of its type
   UWord start, stride, length;
   Bool has_count;
   Long count_at;
   UWord count_unit;
   Bool has_own_allocator;
   UInt n_guards;
   UWord guards[MAX_GUARDS];
} ShapeSlot;

typedef struct Shape {
   Shapes* all;
   const HChar* handle;
   const HChar* name;
   SizeT size; // 0 if it fills its block
   ULong identity;
   Bool has_virtual_table, may_repeat, starts_block, is_inside, is_counted, is_ring;
   const HChar* guessed_from;       // the path of the object that defines it, if only a tag has led there
   VECTOR(const ShapeSlot*) ranges; // the slots that stand for many words
   WordMap slots;                   // by offset, plus 1
} Shape;

typedef struct {
   const HChar* name;
   Place place;
   Shape* shape;
} Variable;

enum { MAX_TRAIL = 8 };

// The way from the start of a shape to one word: through arrays, if any, and then to the word's own slot.
typedef struct {
   UInt count; // 0 if nothing is known about the word
   const ShapeSlot* slots[MAX_TRAIL];
   UWord offsets[MAX_TRAIL]; // of the word, in the shape that has each slot
} Trail;

// NULL if the handle is, or if the analyser does not know it.
Shape* shape_of_handle(Shapes* shapes, const HChar* handle);

void shape_find(Shape* shape, UWord offset, Trail* trail);

// The word's own slot, or NULL if nothing is known about it.
ALWAYS_INLINE const ShapeSlot* trail_slot(const Trail* trail)
{
   return trail->count ? trail->slots[trail->count - 1] : NULL;
}

// Never NULL.
const HChar* trail_path(Names* names, const Trail* trail);
Place trail_place(const Trail* trail);

// Reads a file and a line.
Place place_in_answer(Answer* answer);
