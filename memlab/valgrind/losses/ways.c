// SPDX-License-Identifier: GPL-2.0-or-later
// Lost blocks may point at each other, and which of a cycle's blocks the search calls definitely lost is a
// matter of chance. So the blame for a block is that of the last to be let go, among those that lead to it.

#include "losses/ways.h"

#include "losses/trails.h"
#include "search/search.h"

typedef struct {
   BlockId to, from;
} Link;

typedef VECTOR(Link) Links;

typedef struct {
   Links* links;
   const Block* block;
} Linking;

static Ways all_ways;
static UInt search_number;

static Bool is_lost(BlockId id, Block* block)
{
   return leak_search_has(&leak_search, id) &&
      (leak_search_kind(&leak_search, id) == LEAK_DEFINITE ||
         leak_search_kind(&leak_search, id) == LEAK_INDIRECT) &&
      view_get(leak_search.view, id, block);
}

// NULL for a block that the program has carved out of another.
static Note* note_of(const Block* block)
{
   Slot slot;
   if (block->site->family >= FAMILY_CUSTOM || !allocator_block_at(block->start, &slot))
      return NULL;
   if (note_of_slot(&slot)->trail)
      trails_tell(note_of_slot(&slot));
   return note_of_slot(&slot);
}

static void add_links(Addr start, const UWord* words, SizeT count, void* context)
{
   const Linking* linking = context;
   Block to;
   for (SizeT i = 0; i < count; i++)
      if (view_find(leak_search.view, words[i], &to) && to.id != linking->block->id && is_lost(to.id, &to))
         vector_push(linking->links, (Link){to.id, linking->block->id});
}

static Int compare_links(const void* left, const void* right)
{
   return COMPARE(((const Link*)left)->to, ((const Link*)right)->to);
}

static void find_links(Links* links)
{
   Block block;
   for (BlockId id = 0; id < leak_search.n_ids; id++)
      if (is_lost(id, &block))
         view_scan(leak_search.view, &block, add_links, &(Linking){links, &block});
   vector_push(links, (Link){NO_BLOCK});
   vector_sort(links, compare_links);
}

static const Link* first_link_to(const Links* links, BlockId id)
{
   SizeT low = 0;
   for (SizeT high = links->count; low < high;) {
      SizeT middle = low + (high - low) / 2;
      if (links->items[middle].to < id)
         low = middle + 1;
      else
         high = middle;
   }
   return &links->items[low];
}

// No other block leads to a definitely lost one, unless that one leads back. So no block is visited twice in
// a search.
static Blame blame_in_cycle(const Links* links, BlockId leader, UChar* was_visited)
{
   VECTOR(BlockId) to_visit = {0};
   vector_push(&to_visit, leader);
   was_visited[leader] = True;
   const Note* latest = NULL;
   Bool adds_up = True;
   while (to_visit.count > 0) {
      Block block;
      view_get(leak_search.view, to_visit.items[--to_visit.count], &block);
      UInt n_pointers = 0;
      for (const Link* link = first_link_to(links, block.id); link->to == block.id; link++, n_pointers++) {
         if (!was_visited[link->from])
            vector_push(&to_visit, link->from);
         was_visited[link->from] = True;
      }
      const Note* note = note_of(&block);
      adds_up &= note && note->n_pointers == n_pointers;
      // A store is never the end of a block, so any other news is better.
      Bool is_store = note && note_kind(note) == NEWS_STORED;
      if (note &&
         (!latest ||
            (is_store == (note_kind(latest) == NEWS_STORED) ? notes_is_earlier(latest->time, note->time)
                                                            : !is_store)))
         latest = note;
   }
   vector_free(&to_visit);
   return blame_for(latest, adds_up);
}

// Stacks that differ only in their callers, or in the C++ library's frames, are on one line.
static Bool is_same_line(const Site* left, const Site* right)
{
   if (!left || !right)
      return left == right;
   Frame a = stories_own_frame(left);
   Frame b = stories_own_frame(right);
   return a.line ? a.line == b.line && a.file == b.file : a.ip == b.ip;
}

static Bool is_same_event(const Event* a, const Event* b)
{
   return a->manner == b->manner && a->is_after == b->is_after && a->return_line == b->return_line &&
      a->holder == b->holder && is_same_line(a->stack, b->stack);
}

static Int compare_ways(const void* left, const void* right)
{
   const Way* a = left;
   const Way* b = right;
   if (a->amount.blocks != b->amount.blocks)
      return COMPARE(b->amount.blocks, a->amount.blocks);
   return COMPARE(
      a->blame.last.stack ? a->blame.last.stack->id : 0, b->blame.last.stack ? b->blame.last.stack->id : 0);
}

// The stack that most of its blocks had stands for a way.
static Ways merged(Ways parts)
{
   vector_sort(&parts, compare_ways);
   Ways ways = {0};
   vector_for_each (part, &parts) {
      Way* same = NULL;
      vector_for_each (way, &ways)
         if (is_same_event(&way->blame.last, &part->blame.last) &&
            is_same_event(&way->blame.earlier, &part->blame.earlier))
            same = way;
      if (same) {
         same->amount.bytes += part->amount.bytes;
         same->amount.blocks += part->amount.blocks;
      } else {
         vector_push(&ways, *part);
      }
   }
   vector_free(&parts);
   vector_sort(&ways, compare_ways);
   return ways;
}

static void count_block(PairMap* places, const Block* block, Blame blame)
{
   // Nothing has been seen of it since the allocator gave it out.
   if (!blame.last.stack && blame.last.manner == MANNER_UNKNOWN)
      blame.last.stack = block->site;
   ULong hash =
      hash_step(hash_step((UWord)blame.last.stack, (UWord)blame.last.holder), (UWord)blame.earlier.stack);
   hash =
      hash_step(hash_step(hash, (UWord)blame.earlier.holder), 2 * blame.last.manner + blame.last.is_after);
   UWord* place = pair_map_slot(places, block->site->id, hash_step(hash, blame.last.return_line));
   if (!*place) {
      vector_push(&all_ways, (Way){block->site, blame});
      *place = all_ways.count;
   }
   all_ways.items[*place - 1].amount.bytes += block->size;
   all_ways.items[*place - 1].amount.blocks++;
}

static void count_ways(void)
{
   if (search_number == leak_search.number)
      return;
   search_number = leak_search.number;
   all_ways.count = 0;
   PairMap places = {0};
   Links links = {0};
   UChar* was_visited = host_map(leak_search.n_ids);
   Block block;
   for (BlockId id = 0; id < leak_search.n_ids; id++) {
      const Note* note =
         is_lost(id, &block) && leak_search_kind(&leak_search, id) == LEAK_DEFINITE ? note_of(&block) : NULL;
      if (note && note->n_pointers > 0 && links.count == 0)
         find_links(&links);
      if (note)
         count_block(&places, &block,
            note->n_pointers ? blame_in_cycle(&links, id, was_visited) : blame_for(note, True));
   }
   host_unmap(was_visited, leak_search.n_ids);
   vector_free(&links);
   pair_map_free(&places);
}

Ways ways_of_site(const Site* site)
{
   count_ways();
   Ways parts = {0};
   vector_for_each (way, &all_ways)
      if (way->site == site)
         vector_push(&parts, *way);
   return merged(parts);
}

Ways ways_of_record(const LossRecords* records, const LossRecord* record)
{
   count_ways();
   Ways parts = {0};
   vector_for_each (way, &all_ways)
      if (loss_records_find(records, way->site, LEAK_DEFINITE) == record)
         vector_push(&parts, *way);
   return merged(parts);
}
