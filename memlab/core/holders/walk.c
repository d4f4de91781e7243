// SPDX-License-Identifier: GPL-2.0-or-later
// Follows one pointer, and offers the block its route.

#include "core/holders/walk.h"

#include "core/holders/labels.h"

// Without a type, blocks from one stack at more offsets than this are taken for the elements of an array.
enum { MOST_MEMBERS_ALIKE = 8 };

static UWord part_of(Walk* walk, UWord offset, UInt origin)
{
   const Source* source = &walk->source;
   if (!source->has_parts)
      return 0;
   if (source->is_static && walk->study->origins->list.items[origin].site->live.blocks == 1)
      return offset + 1;
   offset = source->is_static ? source->run : offset;
   Origins* known = walk->study->origins;
   if (pair_map_get(&known->n_offsets_by_origin_and_source, origin, source->kind) > MOST_MEMBERS_ALIKE)
      return 0;
   UWord* is_counted =
      pair_map_slot(&known->is_counted_offset, offset, identity_with_number(source->kind, origin));
   if (UNLIKELY(!*is_counted)) {
      *is_counted = True;
      walk->has_found_array |=
         ++*pair_map_slot(&known->n_offsets_by_origin_and_source, origin, source->kind) > MOST_MEMBERS_ALIKE;
   }
   return offset + 1;
}

ALWAYS_INLINE ULong key_of(const Pointer* pointer)
{
   ULong key = identity_with_number(
      (ULong)pointer->origin << 32 | pointer->companion_of, (UWord)pointer->reading.shape);
   key = identity_with_number(key,
      pointer->part +
         (pointer->reading.start << 2 | pointer->reading.repeats << 1 | pointer->is_from_array) *
            0x100000001ULL);
   key += pointer->is_doubtful;
   for (UInt i = 0; i < pointer->trail.count; i++)
      key = identity_with_number(key, (UWord)pointer->trail.slots[i]);
   return key;
}

ALWAYS_INLINE UInt arrival_for(Walk* walk, const Pointer* pointer)
{
   UWord* number = pair_map_slot(&walk->arrival_by_pointer, pointer->from, key_of(pointer));
   if (UNLIKELY(!*number)) {
      *number = walk->table.routes->arrivals.count;
      vector_push(&walk->table.routes->arrivals, route_table_follow(&walk->table, pointer));
   }
   return *number;
}

static void note_offset(Walk* walk, const Arrival* arrival, UWord offset, const Block* block, UWord depth)
{
   Offsets* known = &walk->table.routes->all.items[arrival->route].offsets;
   if (known->is_mixed || arrival->is_link)
      return;
   const StackSpot* spot = walk->source.spot;
   const Class* class = NULL;
   UWord word;
   if (walk->study->origins->list.items[arrival->origin].type->class_name &&
      view_read(walk->study->view, block->start, &word))
      class = class_of_word(walk->study, word);
   Offsets now = {
      True, False, offset, offset, 0, depth, spot ? spot->binary : NULL, spot ? spot->code : 0, class};
   offsets_add(known, now);
}

static void count_elements(const View* view, Route* route, const ShapeSlot* slot, Addr address)
{
   UWord count;
   if (container_count(view, slot, address, &count)) {
      route->has_elements = True;
      route->n_elements += count;
   }
}

// Forgets the name of a word that is not in use.
static void check_use(const Walk* walk, Pointer* pointer, Addr address, UWord offset)
{
   const Source* source = &walk->source;
   const View* view = walk->study->view;
   Trail* trail = &pointer->trail;
   const ShapeSlot* slot = trail_slot(trail);
   Bool is_dead = slot &&
      (slot->kind == SLOT_DEAD || (source->is_whole && !trail_is_in_use(view, trail, address)) ||
         (source->extent &&
            !element_is_in_use(view, source->reading.shape, source->start, source->extent - 1, offset)));
   pointer->is_doubtful = is_dead ||
      (source->reading.shape && source->reading.shape->is_ring && slot && slot->kind == SLOT_POINTER);
   trail->count = is_dead ? 0 : trail->count;
}

// Notes how much of the block is in use. Gives False if the container has too little of it to own it.
static Bool note_extent(Walk* walk, const ShapeSlot* slot, Addr address, const Block* block, UWord depth)
{
   SizeT extent = container_extent(walk->study->view, slot, address, block, depth);
   if (slot->has_own_allocator && slot->target->is_counted && block->size > 2 * extent)
      return False;
   if (extent < block->size)
      *word_map_slot(&walk->extents, walk->graph->flow.vertex_of[block->id]) = extent + 1;
   return True;
}

UInt walk_follow(Walk* walk, Addr address, UWord offset, const Block* block, UWord depth)
{
   const Source* source = &walk->source;
   Vertex vertex = walk->graph->flow.vertex_of[block->id];
   Pointer pointer;
   reading_find(&source->reading, offset, &pointer.trail);
   Bool has_guards = trail_has_guards(&pointer.trail);
   check_use(walk, &pointer, address, offset);
   const ShapeSlot* slot = trail_slot(&pointer.trail);
   // Another process may have changed shared memory since the graph was made.
   if (!vertex || ((walk->state[vertex] & IS_VISITED) && !(slot && slot->kind == SLOT_SHARER)))
      return 0;
   pointer.from = source->route;
   pointer.is_from_array = source->reading.repeats;
   pointer.origin = origin_in(walk, walk->state[vertex]);
   pointer.part = slot || pointer.is_doubtful ? 0 : part_of(walk, offset, pointer.origin);
   pointer.companion_of =
      slot && slot->kind == SLOT_COMPANION && address == walk->latest_owner_end ? walk->latest_owned : 0;
   pointer.is_by_class = False;
   pointer.reading = pointer.companion_of
      ? (Reading){0}
      : reading_of(walk->study, slot, block, &walk->study->origins->list.items[pointer.origin], depth,
           &pointer.is_by_class);
   if (slot && slot->kind == SLOT_CONTAINER && pointer.reading.shape && source->is_whole &&
      !note_extent(walk, slot, address, block, depth))
      pointer.reading.shape = NULL;
   UInt number = arrival_for(walk, &pointer);
   const Arrival* arrival = &walk->table.routes->arrivals.items[number];
   if (!slot) {
      note_offset(walk, arrival, offset, block, depth);
   } else if (slot->kind == SLOT_SHARER) {
      walk->latest_owned = arrival->route;
      walk->latest_owner_end = address + sizeof(Addr);
   } else if (slot->has_count && source->is_whole) {
      count_elements(walk->study->view, &walk->table.routes->all.items[arrival->route], slot, address);
   }
   offer(walk, vertex, number);
   Bool is_special = slot && (slot->has_count || slot->kind == SLOT_SHARER || slot->kind == SLOT_COMPANION);
   return is_special || has_guards || pointer.is_by_class ? 0 : number;
}
