// SPDX-License-Identifier: GPL-2.0-or-later
// The marker. It follows memcheck's rules, with a few more heuristics.

#include "core/leaks/marker.h"

#include "core/leaks/heuristics.h"
#include "core/look_ahead.h"

enum {
   UNREACHED = 0,
   REACHABLE = LEAK_REACHABLE + 1,
   POSSIBLE = LEAK_POSSIBLE + 1,
   INDIRECT = LEAK_INDIRECT + 1,
   DEFINITE = LEAK_DEFINITE + 1,
};

// A pointer, and where it was found.
typedef struct {
   UWord value;
   Addr source;            // 0 for a register
   Bool is_from_reachable; // and not from a possibly lost block
} Pointer;

static UChar kind_of(const Marker* marker, BlockId id)
{
   return marker->marks[id] & MARK_KIND_BITS;
}

ALWAYS_INLINE Bool get_block(const Marker* marker, BlockId id, Block* block)
{
   if (LIKELY(id < marker->view->n_ids))
      return view_get(marker->view, id, block);
   *block = overlay_get(marker->overlay, id);
   return True;
}

ALWAYS_INLINE void scan_block(Marker* marker, const Block* block, SpanVisitor visit)
{
   if (UNLIKELY(marker->overlay))
      overlay_scan(marker->overlay, block, visit, marker);
   else
      view_scan(marker->view, block, visit, marker);
}

ALWAYS_INLINE void mark_reachable(Marker* marker, BlockId id, Heuristic heuristic)
{
   marker->marks[id] = REACHABLE | heuristic << MARK_HEURISTIC_SHIFT;
   vector_push(&marker->to_scan, id);
}

// `link_places` has both sites and sizes as keys. Inverting the site's id keeps the two apart.
static ULong site_key(const Block* block)
{
   return ~(ULong)block->site->id;
}

// Gives whether some heuristic explains the pointer, and marks the block if so.
static NEVER_INLINE Bool follow_by_heuristic(Marker* marker, const Block* block, UWord pointer, Addr source)
{
   Heuristic heuristic = heuristic_for(marker->view, block, pointer, source, marker->heuristics);
   SizeT offset = (pointer & marker->address_bits) - block->start;
   Block with_site;
   if (heuristic == HEURISTIC_INTRUSIVE && get_block(marker, block->id, &with_site)) {
      *pair_map_slot(&marker->link_places, offset, site_key(&with_site)) = True;
      *pair_map_slot(&marker->link_places, offset, block->size) = True;
   }
   if (heuristic != HEURISTIC_NONE)
      mark_reachable(marker, block->id, heuristic);
   else if (SET_HAS(marker->heuristics, HEURISTIC_INTRUSIVE) && offset % sizeof(Addr) == 0 &&
      kind_of(marker, block->id) == UNREACHED)
      vector_push(&marker->possible_links, (PossibleLink){block->id, offset});
   return heuristic != HEURISTIC_NONE;
}

// `is_start` says that the pointer needs no heuristic, as when it points at the block's start.
ALWAYS_INLINE void follow_into(Marker* marker, const Block* block, Pointer pointer, Bool is_start)
{
   UChar* mark = &marker->marks[block->id];
   UChar kind = *mark & MARK_KIND_BITS;
   if (kind == REACHABLE) {
      if (is_start)
         *mark = REACHABLE; // it no longer owes that to a heuristic
   } else if (pointer.is_from_reachable && is_start) {
      mark_reachable(marker, block->id, HEURISTIC_NONE);
   } else if (!(pointer.is_from_reachable &&
                 follow_by_heuristic(marker, block, pointer.value, pointer.source)) &&
      kind == UNREACHED) {
      *mark = POSSIBLE;
      vector_push(&marker->to_scan, block->id);
   }
}

// The pointer leads into the heap, but into no block. It may be just past the end of one.
static NEVER_INLINE void follow_past_end(Marker* marker, Addr address, Addr source)
{
   UInt rule = marker->heuristics & SET_OF(HEURISTIC_END_POINTER);
   Block block;
   if (rule && view_find(marker->view, address - 1, &block) && kind_of(marker, block.id) != REACHABLE &&
      heuristic_for(marker->view, &block, address, source, rule) != HEURISTIC_NONE)
      mark_reachable(marker, block.id, HEURISTIC_END_POINTER);
}

ALWAYS_INLINE void follow_in_view(Marker* marker, Pointer pointer)
{
   const View* view = marker->view;
   Addr address = pointer.value & marker->address_bits;
   Block block;
   if (address - view->lowest > view->extent)
      return;
   if (view_find(view, address, &block))
      follow_into(marker, &block, pointer, pointer.value == block.start);
   else if (pointer.is_from_reachable)
      follow_past_end(marker, address, pointer.source);
}

// A pointer to a pool's block also leads to the arena around it, since the arena's header may be all that
// points to other arenas. A pointer to anywhere in a mapping holds the mapping.
static void follow_in_overlay(Marker* marker, Pointer pointer)
{
   const Overlay* overlay = marker->overlay;
   Bool leads_to_arena_only = overlay_is_arena_pointer(overlay, pointer.source, pointer.value);
   Bool is_start = False;
   Block block;
   pointer.value &= marker->address_bits;
   if (!leads_to_arena_only && overlay_find(overlay, pointer.value, &block)) {
      is_start = pointer.value == block.start;
      follow_into(marker, &block, pointer, is_start || overlay->table->kind == TABLE_OF_MAPPINGS);
   }
   if (view_find(marker->view, pointer.value, &block))
      follow_into(marker, &block, pointer, is_start || pointer.value == block.start);
}

ALWAYS_INLINE void follow_span(
   Marker* marker, Addr start, const UWord* words, SizeT count, Bool is_from_reachable)
{
   if (LIKELY(!marker->overlay)) {
      for (SizeT i = 0; i < count; i++) {
         look_ahead_in_span(marker->view, words, i, count, marker->marks, 1);
         follow_in_view(marker, (Pointer){words[i], start + i * sizeof(UWord), is_from_reachable});
      }
      return;
   }
   for (SizeT i = 0; i < count; i++)
      if (words[i])
         follow_in_overlay(marker, (Pointer){words[i], start + i * sizeof(UWord), is_from_reachable});
}

static void follow_from_reachable(Addr start, const UWord* words, SizeT count, void* marker)
{
   follow_span(marker, start, words, count, True);
}

static void follow_from_possible(Addr start, const UWord* words, SizeT count, void* marker)
{
   follow_span(marker, start, words, count, False);
}

static void follow_register(const Keeper* keeper, UWord value, void* marker)
{
   follow_from_reachable(0, &value, 1, marker);
}

// An interior pointer counts fully here, since a program may well give the kernel the address of a member.
static void follow_held(const Keeper* keeper, UWord value, void* context)
{
   Marker* marker = context;
   Addr address = value & marker->address_bits;
   Block block;
   if (marker->overlay && overlay_find(marker->overlay, address, &block) &&
      kind_of(marker, block.id) != REACHABLE)
      mark_reachable(marker, block.id, keeper->rule);
   if (view_find(marker->view, address, &block) && kind_of(marker, block.id) != REACHABLE)
      mark_reachable(marker, block.id, keeper->rule);
}

// A node that is alone in its list has no neighbour to show that the pointer leads to a link. It counts as
// reachable if other blocks of its site or size have a link at the same offset.
static void follow_known_links(Marker* marker)
{
   for (SizeT i = marker->possible_links.count; marker->link_places.count > 0 && i-- > 0;) {
      const PossibleLink* link = &marker->possible_links.items[i];
      Block block;
      if (kind_of(marker, link->block) != REACHABLE && get_block(marker, link->block, &block) &&
         (pair_map_get(&marker->link_places, link->offset, site_key(&block)) ||
            pair_map_get(&marker->link_places, link->offset, block.size)))
         mark_reachable(marker, link->block, HEURISTIC_INTRUSIVE);
      if (kind_of(marker, link->block) == REACHABLE)
         marker->possible_links.items[i] = marker->possible_links.items[--marker->possible_links.count];
   }
}

static void look_ahead(const Marker* marker)
{
   BlockId ids[2 * BATCH];
   for (SizeT i = 0; i < COUNT_OF(ids); i++)
      ids[i] = marker->to_scan.items[marker->to_scan.count - 1 - i];
   look_ahead_at_blocks((LookAhead){marker->view, marker->marks, 1}, ids);
}

static void scan_all_found(Marker* marker)
{
   // Each round looks at all possible links again. Without a limit, a long chain of them would take quadratic
   // time.
   enum { MAX_ROUNDS = 16 };
   for (UInt round = 0; marker->to_scan.count > 0; round++) {
      for (SizeT mark = 0; marker->to_scan.count > 0;) {
         if (look_ahead_is_due(marker->view, &mark, marker->to_scan.count))
            look_ahead(marker);
         Block block;
         get_block(marker, marker->to_scan.items[--marker->to_scan.count], &block);
         if (kind_of(marker, block.id) == REACHABLE)
            scan_block(marker, &block, follow_from_reachable);
         else
            scan_block(marker, &block, follow_from_possible);
      }
      if (round < MAX_ROUNDS)
         follow_known_links(marker);
   }
}

// What the kernel holds comes last. The summary then counts under that rule only the blocks that need it.
void marker_start_from_roots(Marker* marker)
{
   const View* view = marker->view;
   if (marker->overlay)
      overlay_scan_roots(marker->overlay, follow_from_reachable, marker);
   else
      view->scan_roots(view, follow_from_reachable, marker);
   view->scan_registers(view, follow_register, marker);
   scan_all_found(marker);
   view->scan_held(view, follow_held, marker);
   scan_all_found(marker);
   vector_free(&marker->possible_links);
   pair_map_free(&marker->link_places);
}

ALWAYS_INLINE void claim(Marker* marker, BlockId id, SizeT bytes)
{
   UChar kind = kind_of(marker, id);
   if (kind == UNREACHED)
      vector_push(&marker->to_scan, id);
   else if (kind == DEFINITE && id != marker->leader) // an earlier leader joins, with all that it led
      bytes += marker->led_bytes[id];
   else
      return;
   marker->marks[id] = INDIRECT;
   marker->claimed_by[id] = marker->scanned;
   marker->led_bytes[marker->leader] += bytes;
}

static void claim_children(Addr start, const UWord* words, SizeT count, void* context)
{
   Marker* marker = context;
   const Overlay* overlay = marker->overlay;
   for (SizeT i = 0; i < count; i++) {
      Addr address = words[i] & marker->address_bits;
      Block block;
      if (UNLIKELY(overlay) && overlay_is_arena_pointer(overlay, start + i * sizeof(UWord), words[i]))
         continue;
      if (UNLIKELY(overlay) && overlay_find(overlay, address, &block))
         claim(marker, block.id, block.size);
      else if (view_find(marker->view, address, &block))
         claim(marker, block.id, overlay ? 0 : block.size);
   }
}

void marker_lead_from(Marker* marker, BlockId leader)
{
   if (marker->marks[leader])
      return;
   marker->leader = leader;
   marker->marks[leader] = DEFINITE;
   vector_push(&marker->to_scan, leader);
   while (marker->to_scan.count > 0) {
      Block block;
      marker->scanned = marker->to_scan.items[--marker->to_scan.count];
      get_block(marker, marker->scanned, &block);
      scan_block(marker, &block, claim_children);
   }
}

void marker_finish(Marker* marker)
{
   vector_free(&marker->to_scan);
}
