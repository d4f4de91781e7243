// SPDX-License-Identifier: GPL-2.0-or-later
// Decides how to read the block that a pointer leads to.

#include "core/holders/readings.h"

#include "core/holders/classes.h"

// A pointer that leads further into a block is more likely a cursor or an arena's than an object's own.
enum { DEEPEST_OBJECT = 1024 };

// glibc gives this much for any smaller request.
enum { SMALLEST_CHUNK = 3 * sizeof(Addr) };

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

// Another library may have a struct of the same tag, with or without debug information.
static Bool is_from_its_object(const Study* study, const Shape* shape, const Origin* origin, SizeT size)
{
   if (shape->guessed_from && origin->site->is_unrecorded)
      return view_size_may_be(study->view, size, shape->size);
   return !shape->guessed_from ||
      (origin->type->frame != NO_FRAME &&
         frame_at(study->symbols, origin->type->frame)->object == shape->guessed_from);
}

Reading reading_of(Study* study, const ShapeSlot* slot, const Block* block, const Origin* origin, UWord depth,
   Bool* is_by_class)
{
   Shape* shape = slot && slot->kind != SLOT_ARRAY ? slot->target : NULL;
   if (slot && (slot->kind == SLOT_CONTAINER || slot->kind == SLOT_INSIDE)) {
      Bool fits = shape && (depth == 0 || shape->starts_block) && shape->size <= block->size;
      if (fits && slot->has_own_allocator && shape->size > 0)
         fits = block->size <= 2 * shape->size;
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
   if (!shape || shape->size > block->size - depth || !is_from_its_object(study, shape, origin, block->size))
      return (Reading){0};
   // The site's other blocks count too, so that an array of one element reads like the others. `new[]` may
   // put a count before the elements.
   const Site* site = origin->site;
   Bool has_room = site->is_unrecorded
      ? block->size >= depth + 2 * shape->size && block->size > SMALLEST_CHUNK
      : site->max_size >= depth + 2 * shape->size && is_whole_number_of(block->size, depth, shape) &&
         is_whole_number_of(site->max_size, depth, shape);
   Bool repeats = has_room && shape->may_repeat && site->family != FAMILY_NEW && depth <= 2 * sizeof(Addr);
   return (Reading){shape, depth, repeats};
}

typedef struct {
   const Study* study;
   Reading reading;
   Addr block_start;
   Bool fits;
   // The first pointer of the first element, and what the other elements have in its place.
   const Site* site;
   UWord offset;
   Bool has_like, has_unlike;
} ArrayCheck;

static void check_words(Addr start, const UWord* words, SizeT count, void* context)
{
   ArrayCheck* check = context;
   for (SizeT i = 0; i < count && check->fits; i++) {
      Block target;
      if (!leak_search_find(check->study->search, words[i], &target))
         continue;
      ASSERT(check->reading.shape->size > 0); // reading_of lets no smaller shape than a word repeat
      Trail trail;
      reading_find(&check->reading, start + i * sizeof(UWord) - check->block_start, &trail);
      const ShapeSlot* slot = trail_slot(&trail);
      check->fits = slot && slot->kind != SLOT_DATA && slot->kind != SLOT_ARRAY;
      UWord offset = start + i * sizeof(UWord) - check->block_start - check->reading.start;
      Bool is_first = !check->site && offset < check->reading.shape->size;
      if (!is_first && (!check->site || offset % check->reading.shape->size != check->offset))
         continue;
      view_get(check->study->view, target.id, &target);
      check->has_like |= target.site == check->site;
      // Without stacks, strings of two lengths have two sites.
      check->has_unlike |= !is_first && target.site != check->site && !target.site->is_unrecorded;
      if (is_first) {
         check->site = target.site;
         check->offset = offset;
      }
   }
}

// In C, a pointer to a struct often leads to a bigger one that only starts with it, or that ends in an open
// array.
Bool reading_fits_array(const Study* study, Reading reading, const Block* block)
{
   Trail beyond;
   shape_find(reading.shape, reading.shape->size, &beyond);
   ArrayCheck check = {study, reading, block->start, beyond.count == 0};
   Trail first;
   shape_find(reading.shape, 0, &first);
   Bool is_bare_pointer = first.count == 1 && !first.slots[0]->path && reading.shape->size == sizeof(Addr);
   if (!is_bare_pointer)
      view_scan(study->view, block, check_words, &check);
   return check.fits && (check.has_like || !check.has_unlike);
}

Bool trail_has_guards(const Trail* trail)
{
   for (UInt i = 0; i < trail->count; i++)
      if (trail->slots[i]->n_guards > 0)
         return True;
   return False;
}

Bool trail_is_in_use(const View* view, const Trail* trail, Addr address)
{
   for (UInt i = 0; i < trail->count; i++) {
      const ShapeSlot* slot = trail->slots[i];
      UChar byte;
      for (UInt guard = 0; guard < slot->n_guards; guard++)
         if (!view_read_byte(view, address - trail->offsets[i] + slot->guards[guard], &byte) || byte % 2 == 0)
            return False;
   }
   return True;
}

Bool container_count(const View* view, const ShapeSlot* slot, Addr address, UWord* count)
{
   UWord first;
   if (!slot->has_count || !view_read(view, address, &first) ||
      !view_read(view, address + slot->count_at, count) || (slot->count_unit && *count < first))
      return False;
   *count = slot->count_unit ? (*count - first) / slot->count_unit : *count;
   return True;
}

static UWord element_size(Shape* elements)
{
   Trail trail;
   shape_find(elements, 0, &trail);
   return trail.count > 0 ? MAX_OF(trail.slots[0]->stride, 1) : 1;
}

SizeT container_extent(const View* view, const ShapeSlot* slot, Addr address, const Block* block, UWord depth)
{
   UWord count;
   if (slot->target->starts_block)
      return depth;
   if (!slot->target->is_counted || !container_count(view, slot, address, &count))
      return block->size;
   UWord size = element_size(slot->target);
   return count <= block->size / size ? count * size : block->size;
}

// Rust's table has its elements in reverse before the control bytes. A byte below 128 marks one that is
// there.
Bool element_is_in_use(const View* view, Shape* elements, Addr block, SizeT extent, UWord offset)
{
   UChar control;
   if (offset >= extent || !elements->starts_block)
      return offset < extent;
   return view_read_byte(view, block + extent + (extent - offset - 1) / element_size(elements), &control) &&
      control < 128;
}
