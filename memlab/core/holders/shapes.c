// SPDX-License-Identifier: GPL-2.0-or-later
// What the analyser has said about types.

#include "core/holders/shapes.h"

#include "core/holders/labels.h"

Place place_in_answer(Answer* answer)
{
   const HChar* path = answer_text(answer);
   return (Place){path ? label_file_name(answer->names, path) : NULL, answer_number(answer)};
}

static Shape* ask_for_shape(Shapes* shapes, const HChar* handle)
{
   Shape* shape = host_alloc(sizeof(Shape));
   Answer answer = analyser_ask(shapes->symbols, "shape\t%s", handle);
   if (!answer_next_row(&answer))
      return shape;
   shape->all = shapes;
   shape->handle = handle;
   shape->name = answer_text(&answer);
   shape->size = answer_number(&answer);
   shape->identity = answer_number(&answer);
   for (const HChar* flag = answer_text(&answer); flag && *flag; flag++) {
      shape->has_virtual_table |= *flag == 'v';
      shape->may_repeat |= *flag == 'r';
      shape->starts_block |= *flag == 'b';
      shape->is_inside |= *flag == 'i';
      shape->is_counted |= *flag == 'c';
      shape->is_ring |= *flag == 'q';
   }
   shape->guessed_from = answer_text(&answer);
   return shape;
}

Shape* shape_of_handle(Shapes* shapes, const HChar* handle)
{
   if (!handle)
      return NULL;
   Shape** known = (Shape**)word_map_slot(&shapes->by_handle, (UWord)handle);
   if (!*known)
      *known = ask_for_shape(shapes, handle);
   return (*known)->name ? *known : NULL;
}

static const ShapeSlot* ask_for_slot(const Shape* shape, UWord offset)
{
   static const ShapeSlot unknown;
   Answer answer = analyser_ask(shape->all->symbols, "slot\t%s\t%lu", shape->handle, offset);
   if (!answer_next_row(&answer))
      return &unknown;
   ShapeSlot* slot = host_alloc(sizeof(ShapeSlot));
   for (UInt kind = 0; kind < COUNT_OF(slot_kind_names); kind++)
      if (text_equals(answer.kind, slot_kind_names[kind]))
         slot->kind = kind;
   slot->path = answer_text(&answer);
   slot->place = place_in_answer(&answer);
   const HChar* target = answer_text(&answer);
   slot->container = answer_text(&answer);
   slot->start = answer_number(&answer);
   slot->stride = answer_number(&answer);
   slot->length = answer_number(&answer);
   slot->has_own_allocator = answer_number(&answer);
   slot->has_count = answer_number(&answer);
   slot->count_at = answer_number(&answer);
   slot->count_unit = answer_number(&answer);
   while (answer_has_field(&answer) && slot->n_guards < MAX_GUARDS)
      slot->guards[slot->n_guards++] = answer_number(&answer);
   slot->target = shape_of_handle(shape->all, target);
   return slot;
}

ALWAYS_INLINE Bool is_in_range(const ShapeSlot* slot, UWord offset)
{
   return offset >= slot->start && (slot->length == 0 || offset - slot->start < slot->length * slot->stride);
}

ALWAYS_INLINE const ShapeSlot* slot_at(Shape* shape, UWord offset)
{
   // Beyond its size a shape has an open array or nothing, so one question does for all those words.
   UWord beyond = WORD_ABOVE(shape->size);
   UWord asked = shape->size && offset > beyond && !shape->is_inside ? beyond : offset;
   const ShapeSlot* slot = (const ShapeSlot*)word_map_get(&shape->slots, asked + 1);
   if (LIKELY(slot))
      return slot;
   vector_for_each (range, &shape->ranges)
      if (is_in_range(*range, asked))
         return *range;
   slot = ask_for_slot(shape, asked);
   if (slot->stride > 0 && is_in_range(slot, asked))
      vector_push(&shape->ranges, slot);
   else
      *word_map_slot(&shape->slots, asked + 1) = (UWord)slot;
   return slot;
}

void shape_find(Shape* shape, UWord offset, Trail* trail)
{
   for (trail->count = 0; trail->count < MAX_TRAIL;) {
      const ShapeSlot* slot = slot_at(shape, offset);
      if (slot->kind == SLOT_UNKNOWN)
         return;
      trail->offsets[trail->count] = offset;
      trail->slots[trail->count++] = slot;
      if (slot->kind != SLOT_ARRAY || !slot->target || slot->stride == 0)
         return;
      shape = slot->target;
      offset = (offset - slot->start) % slot->stride;
   }
}

const HChar* trail_path(Names* names, const Trail* trail)
{
   const HChar* path = label_format(names, "%s", "");
   for (UInt i = 0; i < trail->count; i++)
      if (trail->slots[i]->path)
         path = label_format(names, "%s%s", path, trail->slots[i]->path);
   return path;
}

Place trail_place(const Trail* trail)
{
   for (UInt i = trail->count; i-- > 0;)
      if (trail->slots[i]->place.file)
         return trail->slots[i]->place;
   return (Place){0};
}
