// SPDX-License-Identifier: GPL-2.0-or-later
// Decides how to read the block that a pointer leads to.

#include "core/holders/readings.h"

#include "core/holders/classes.h"

// A pointer that leads further into a block is more likely a cursor or an arena's than an object's own.
enum { DEEPEST_OBJECT = 1024 };

// The table says how far before its pointer the whole object starts.
static Reading by_virtual_table(Study* study, const Block* block, UWord depth)
{
   UWord word;
   const Class* class =
      view_read(study->view, block->start + depth, &word) ? class_of_word(study, word) : NULL;
   Shape* shape = class ? class->shape : NULL;
   if (!shape || class->offset > depth)
      return (Reading){0};
   UWord start = depth - class->offset + class->object_start;
   return start <= block->size && shape->size <= block->size - start ? (Reading){shape, start} : (Reading){0};
}

static Bool is_whole_number_of(SizeT size, UWord start, const Shape* shape)
{
   return size >= start && (size - start) % shape->size == 0;
}

Reading reading_of(Study* study, const ShapeSlot* slot, const Block* block, const Origin* origin, UWord depth,
   Bool* is_by_class)
{
   Shape* shape = slot && slot->kind != SLOT_ARRAY ? slot->target : NULL;
   if (slot && (slot->kind == SLOT_CONTAINER || slot->kind == SLOT_INSIDE)) {
      Bool fits = shape && (depth == 0 || shape->starts_block) && shape->size <= block->size;
      return (Reading){fits ? shape : NULL};
   }
   if (shape && (shape->size < sizeof(Addr) || depth > DEEPEST_OBJECT))
      shape = NULL;
   if (shape ? shape->has_virtual_table : origin->type->class_name != NULL) {
      Reading reading = by_virtual_table(study, block, shape ? depth : 0);
      *is_by_class = reading.shape != NULL;
      if (reading.shape)
         return reading;
   }
   if (!shape || shape->size > block->size - depth)
      return (Reading){0};
   // The site's other blocks count too, so that an array of one element reads like the others. `new[]` may
   // put a count before the elements.
   const Site* site = origin->site;
   Bool repeats = shape->may_repeat && depth <= 2 * sizeof(Addr) &&
      site->max_size >= depth + 2 * shape->size && is_whole_number_of(block->size, depth, shape) &&
      is_whole_number_of(site->max_size, depth, shape);
   return (Reading){shape, depth, repeats};
}

typedef struct {
   const LeakSearch* search;
   Reading reading;
   Addr block_start;
   Bool fits;
} ArrayCheck;

static void check_words(Addr start, const UWord* words, SizeT count, void* context)
{
   ArrayCheck* check = context;
   for (SizeT i = 0; i < count && check->fits; i++) {
      Block target;
      if (!leak_search_find(check->search, words[i], &target))
         continue;
      Trail trail;
      reading_find(&check->reading, start + i * sizeof(UWord) - check->block_start, &trail);
      check->fits = trail.count > 0 && trail.slots[trail.count - 1]->kind != SLOT_DATA &&
         trail.slots[trail.count - 1]->kind != SLOT_ARRAY;
   }
}

// In C, a pointer to a struct often leads to a bigger one that only starts with it, or that ends in an open
// array.
Bool reading_fits_array(const Study* study, Reading reading, const Block* block)
{
   Trail beyond;
   shape_find(reading.shape, reading.shape->size, &beyond);
   ArrayCheck check = {study->search, reading, block->start, beyond.count == 0};
   if (reading.shape->size > sizeof(Addr))
      view_scan(study->view, block, check_words, &check);
   return check.fits;
}
