// SPDX-License-Identifier: GPL-2.0-or-later
// Gives every live block its verdict: marks from the roots, then groups what is left under leaders.

#include "core/leaks/leak_search.h"

#include "core/leaks/heuristics.h"
#include "heap/quarantine.h"
#include "kernel/held.h"
#include "scanning/scanning.h"

// A mark is 0 for a block that nothing has reached, else its LeakKind plus 1, with its heuristic above.
enum {
   UNREACHED = 0,
   REACHABLE = LEAK_REACHABLE + 1,
   POSSIBLE = LEAK_POSSIBLE + 1,
   INDIRECT = LEAK_INDIRECT + 1,
   DEFINITE = LEAK_DEFINITE + 1,
};

typedef struct {
   BlockId leader;
   BlockId scanned;
   ULong* led_bytes; // by block id
} Clique;

LeakSearch leak_search;

// An interior pointer that no heuristic has explained so far.
typedef struct {
   BlockId block;
   SizeT offset;
} PossibleLink;

static VECTOR(BlockId) to_scan;
static VECTOR(PossibleLink) possible_links;
static PairMap link_places; // the offsets at which links were seen, by the site and by the size of the block

static UChar kind_of(BlockId id)
{
   return leak_search.marks[id] & MARK_KIND_BITS;
}

ALWAYS_INLINE void mark_reachable(BlockId id, Heuristic heuristic)
{
   leak_search.marks[id] = REACHABLE | heuristic << MARK_HEURISTIC_SHIFT;
   vector_push(&to_scan, id);
}

// Apart from every size.
static ULong site_key(const Block* block)
{
   return ~(ULong)block->site->id;
}

// Gives whether some heuristic explains the pointer, and marks the block if so.
static NEVER_INLINE Bool follow_by_heuristic(Block block, UWord pointer, Addr source)
{
   Heuristic heuristic = heuristic_for(&block, pointer, source, leak_search.heuristics);
   SizeT offset = (pointer & leak_search.address_bits) - block.start;
   if (heuristic == HEURISTIC_INTRUSIVE && block_index_get(block.id, &block)) {
      *pair_map_slot(&link_places, offset, site_key(&block)) = True;
      *pair_map_slot(&link_places, offset, block.size) = True;
   }
   if (heuristic != HEURISTIC_NONE)
      mark_reachable(block.id, heuristic);
   else if (SET_HAS(leak_search.heuristics, HEURISTIC_INTRUSIVE) && offset % sizeof(Addr) == 0 &&
      kind_of(block.id) == UNREACHED)
      vector_push(&possible_links, (PossibleLink){block.id, offset});
   return heuristic != HEURISTIC_NONE;
}

ALWAYS_INLINE void follow_pointer(UWord pointer, Addr source, Bool is_from_reachable)
{
   Block block;
   if (!leak_search_find(pointer, &block))
      return;
   UChar* mark = &leak_search.marks[block.id];
   UChar kind = *mark & MARK_KIND_BITS;
   Bool is_start = pointer == block.start;
   if (kind == REACHABLE) {
      if (is_start)
         *mark = REACHABLE;
   } else if (is_from_reachable && is_start) {
      mark_reachable(block.id, HEURISTIC_NONE);
   } else if (!(is_from_reachable && follow_by_heuristic(block, pointer, source)) && kind == UNREACHED) {
      *mark = POSSIBLE;
      vector_push(&to_scan, block.id);
   }
}

static void follow_from_reachable(Addr start, Addr end, void* context)
{
   for (const Addr* word = (const Addr*)start; word < (const Addr*)end; word++)
      follow_pointer(*word, (Addr)word, True);
}

static void follow_from_possible(Addr start, Addr end, void* context)
{
   for (const Addr* word = (const Addr*)start; word < (const Addr*)end; word++)
      follow_pointer(*word, (Addr)word, False);
}

static void follow_register(ThreadId tid, const HChar* name, UWord value)
{
   follow_pointer(value, 0, True);
}

// Any pointer will do: a program may well give the kernel the address of a member.
static void follow_held(const Keeper* keeper, UWord value)
{
   Block block;
   if (leak_search_find(value, &block) && kind_of(block.id) != REACHABLE)
      mark_reachable(block.id, keeper->rule);
}

// A node that is alone in its list shows no link, but other blocks of its site or size do.
static void follow_known_links(void)
{
   for (SizeT i = possible_links.count; link_places.count > 0 && i-- > 0;) {
      const PossibleLink* link = &possible_links.items[i];
      Block block;
      if (kind_of(link->block) != REACHABLE && block_index_get(link->block, &block) &&
         (pair_map_get(&link_places, link->offset, site_key(&block)) ||
            pair_map_get(&link_places, link->offset, block.size)))
         mark_reachable(link->block, HEURISTIC_INTRUSIVE);
      if (kind_of(link->block) == REACHABLE)
         possible_links.items[i] = possible_links.items[--possible_links.count];
   }
}

static void scan_all_found(void)
{
   // Each round looks at all possible links again, so a long chain of them must not get a round each.
   enum { MAX_ROUNDS = 16 };
   for (UInt round = 0; to_scan.count > 0; round++) {
      while (to_scan.count > 0) {
         Block block;
         block_index_get(to_scan.items[--to_scan.count], &block);
         if (kind_of(block.id) == REACHABLE)
            scan_block(&block, follow_from_reachable, NULL);
         else
            scan_block(&block, follow_from_possible, NULL);
      }
      if (round < MAX_ROUNDS)
         follow_known_links();
   }
}

// What the kernel holds comes last, so that the summary counts under its rule only what needs that rule.
static void mark_from_roots(void)
{
   scan_root_memory(follow_from_reachable, NULL);
   scan_root_registers(follow_register);
   scan_all_found();
   held_for_each(leak_search.heuristics, follow_held);
   scan_all_found();
   vector_free(&possible_links);
   pair_map_free(&link_places);
}

static void claim_children(Addr start, Addr end, void* context)
{
   const Clique* clique = context;
   for (const Addr* word = (const Addr*)start; word < (const Addr*)end; word++) {
      Block block;
      if (!leak_search_find(*word, &block) || block.id == clique->leader)
         continue;
      UChar kind = kind_of(block.id);
      if (kind == UNREACHED)
         vector_push(&to_scan, block.id);
      else if (kind == DEFINITE) // an earlier leader joins, with all that it led
         clique->led_bytes[clique->leader] += clique->led_bytes[block.id];
      else
         continue;
      leak_search.marks[block.id] = INDIRECT;
      leak_search.claimed_by[block.id] = clique->scanned;
      clique->led_bytes[clique->leader] += block.size;
   }
}

// Memcheck visits lost blocks by address, which mostly means oldest first. Our addresses depend on sizes,
// so we go by the age of the site, and cycles then mostly get the leader that memcheck would choose.
static BlockId* unreached_by_site(BlockId* n_unreached)
{
   BlockId* next_place = VG_(calloc)("memlab.search", leak_search.n_sites + 1, sizeof(BlockId));
   Block block;
   for (BlockId id = 0; id < leak_search.n_ids; id++)
      if (!leak_search.marks[id] && block_index_get(id, &block))
         next_place[block.site->id + 1]++;
   for (UInt site = 0; site < leak_search.n_sites; site++)
      next_place[site + 1] += next_place[site];
   *n_unreached = next_place[leak_search.n_sites];

   BlockId* order = host_map(*n_unreached * sizeof(BlockId));
   BlockId n_to_visit = *n_unreached ? leak_search.n_ids : 0;
   for (BlockId id = 0; id < n_to_visit; id++)
      if (!leak_search.marks[id] && block_index_get(id, &block))
         order[next_place[block.site->id]++] = id;
   VG_(free)(next_place);
   return order;
}

static void gather_cliques(ULong* led_bytes)
{
   BlockId n_unreached;
   BlockId* order = unreached_by_site(&n_unreached);
   for (BlockId i = 0; i < n_unreached; i++) {
      if (leak_search.marks[order[i]])
         continue;
      Clique clique = {.leader = order[i], .led_bytes = led_bytes};
      leak_search.marks[clique.leader] = DEFINITE;
      vector_push(&to_scan, clique.leader);
      while (to_scan.count > 0) {
         Block block;
         clique.scanned = to_scan.items[--to_scan.count];
         block_index_get(clique.scanned, &block);
         scan_block(&block, claim_children, &clique);
      }
   }
   host_unmap(order, n_unreached * sizeof(BlockId));
}

static void tally(const ULong* led_bytes)
{
   Block block;
   for (BlockId id = 0; id < leak_search.n_ids; id++) {
      if (!leak_search.marks[id] || !block_index_get(id, &block))
         continue;
      SiteVerdicts* verdicts = &leak_search.by_site[block.site->id];
      LeakKind kind = leak_search_kind(id);
      verdicts->by_kind[kind].bytes += block.size;
      verdicts->by_kind[kind].blocks++;
      if (kind == LEAK_DEFINITE)
         verdicts->led_bytes += led_bytes[id];
      leak_search.by_heuristic[leak_search_heuristic(id)].bytes += block.size;
      leak_search.by_heuristic[leak_search_heuristic(id)].blocks++;
      leak_search.n_blocks++;
   }
}

// Counts the frees so far. If the count changes, the index may point to a deleted slab.
static ULong count_frees(void)
{
   ULong count = quarantine.n_early_releases;
   vector_for_each (site, &all_sites)
      count += (*site)->allocated.blocks - (*site)->live.blocks;
   return count;
}

static void start_search(UInt heuristics)
{
   host_unmap(leak_search.marks, leak_search.n_ids);
   host_unmap(leak_search.claimed_by, leak_search.n_ids * sizeof(BlockId));
   host_unmap(leak_search.by_site, leak_search.n_sites * sizeof(SiteVerdicts));
   block_index_build();
   scanning_prepare(heuristics);
   leak_search = (LeakSearch){.number = leak_search.number + 1,
      .heuristics = heuristics,
      .address_bits = SET_HAS(heuristics, HEURISTIC_TAGGED) ? SCAN_ADDRESS_BITS : ~(Addr)0,
      .marks = host_map(block_index.n_ids),
      .claimed_by = host_map(block_index.n_ids * sizeof(BlockId)),
      .by_site = host_map(all_sites.count * sizeof(SiteVerdicts)),
      .n_sites = all_sites.count,
      .n_ids = block_index.n_ids,
      .n_frees = count_frees()};
}

static Bool any_block_is_live(void)
{
   vector_for_each (site, &all_sites)
      if ((*site)->live.blocks > 0)
         return True;
   return False;
}

void leak_search_run(UInt heuristics)
{
   start_search(heuristics);
   if (!any_block_is_live())
      return;
   ULong* led_bytes = host_map(leak_search.n_ids * sizeof(ULong));
   mark_from_roots();
   gather_cliques(led_bytes);
   tally(led_bytes);
   host_unmap(led_bytes, leak_search.n_ids * sizeof(ULong));
   vector_free(&to_scan);
}

Bool leak_search_is_current(void)
{
   return leak_search.number > 0 && leak_search.n_ids == block_index.n_ids &&
      leak_search.n_frees == count_frees();
}
