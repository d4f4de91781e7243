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

// Whether the block may be an array. That is so if every pointer in it is where its element has one.
Bool reading_fits_array(const Study* study, Reading reading, const Block* block);
