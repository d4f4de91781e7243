// SPDX-License-Identifier: GPL-2.0-or-later
// Decides how to read the block that a pointer leads to. In doubt, the type stays unknown.

#pragma once

#include "core/holders/route_table.h"

// `slot` has the pointer, and is NULL if nothing is known about that. `depth` is how far into the block it
// points. Sets `is_by_class` if a virtual table has told the type.
Reading reading_of(Study* study, const ShapeSlot* slot, const Block* block, const Origin* origin, UWord depth,
   Bool* is_by_class);

ALWAYS_INLINE void reading_find(const Reading* reading, UWord offset, Trail* trail)
{
   trail->count = 0;
   if (reading->shape && offset >= reading->start) {
      offset -= reading->start;
      shape_find(reading->shape, reading->repeats ? offset % reading->shape->size : offset, trail);
   }
}

// Whether the block may be an array. Every pointer in it must be where an element has one, and the first
// element must be like others.
Bool reading_fits_array(const Study* study, Reading reading, const Block* block);

// Programs leave copies of pointers behind: in an empty optional, in a short string, beyond a vector's size.
// Such a word must not give a block its name. `address` is the word's.
Bool trail_is_in_use(const View* view, const Trail* trail, Addr address);
Bool trail_has_guards(const Trail* trail);

// The number of elements of the container whose first pointer is at the address.
Bool container_count(const View* view, const ShapeSlot* slot, Addr address, UWord* count);

// How many bytes of the block its container uses; for a hash table, where its control bytes start. All of
// them if that is unknown.
SizeT container_extent(
   const View* view, const ShapeSlot* slot, Addr address, const Block* block, UWord depth);
Bool element_is_in_use(const View* view, Shape* elements, Addr block, SizeT extent, UWord offset);
