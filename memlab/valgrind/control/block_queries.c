// SPDX-License-Identifier: GPL-2.0-or-later
// The monitor commands that look at single blocks, in memcheck's wording.

#include "control/block_queries.h"

#include "control/leak_check.h"
#include "core/holders/root_names.h"
#include "core/leaks/heuristics.h"
#include "errors/leak_log.h"
#include "kernel/held.h"
#include "scanning/scanning.h"

// Lost blocks as a forest. Links are block ids plus 1.
typedef struct {
   BlockId* first_child;
   BlockId* next_sibling;
   UInt n_left; // of the blocks that may still be printed
} Listing;

// Deeper levels are printed at this indentation, or a long list would take quadratic space.
enum { MAX_INDENTED_LEVELS = 100 };

static const LossRecord* record_of(const Block* block)
{
   return loss_records_find(&reported_records, block->site, leak_search_kind(&leak_search, block->id));
}

static void link_lost_blocks(const Listing* listing)
{
   for (BlockId id = leak_search.n_ids; id-- > 0;) {
      if (leak_search_has(&leak_search, id) && leak_search_kind(&leak_search, id) == LEAK_INDIRECT) {
         listing->next_sibling[id] = listing->first_child[leak_search.claimed_by[id]];
         listing->first_child[leak_search.claimed_by[id]] = id + 1;
      }
   }
}

static void print_descendants(Listing* listing, BlockId top)
{
   UInt level = 1;
   for (BlockId link = listing->first_child[top]; link && listing->n_left > 0; listing->n_left--) {
      Block block;
      BlockId id = link - 1;
      Bool is_live = block_index_get(id, &block);
      tl_assert(is_live);
      VG_(umsg)("%*s%p[%lu] indirect loss record %u\n", 2 * (Int)MIN_OF(level, MAX_INDENTED_LEVELS), "",
         (void*)block.start, block.size, record_of(&block)->number);
      link = listing->first_child[id];
      level += link != 0;
      for (; !link && id != top; id = leak_search.claimed_by[id]) {
         link = listing->next_sibling[id];
         level -= link == 0;
      }
   }
}

static void print_record_blocks(Listing* listing, const LossRecord* record, Bool is_alone, UInt heuristics)
{
   LeakError heading = {record, reported_records.sorted.count, reported_delta};
   Bool has_heading = is_alone;
   if (is_alone)
      leak_log_record(&heading, False);
   for (BlockId id = 0; id < leak_search.n_ids && listing->n_left > 0; id++) {
      Block block;
      Heuristic heuristic = leak_search_heuristic(&leak_search, id);
      if (!leak_search_has(&leak_search, id) || leak_search_kind(&leak_search, id) != record->kind ||
         (heuristics && !SET_HAS(heuristics, heuristic)) || !block_index_get(id, &block) ||
         record_of(&block) != record)
         continue;
      if (!has_heading)
         leak_log_record(&heading, False);
      has_heading = True;
      VG_(umsg)("%p[%lu]", (void*)block.start, block.size);
      if (heuristic != HEURISTIC_NONE)
         VG_(umsg)(" (found via heuristic %s)", heuristic_name(heuristic));
      VG_(umsg)("\n");
      listing->n_left--;
      print_descendants(listing, id);
   }
}

void block_list_print(UInt first_record, UInt last_record, UInt max_blocks, UInt heuristics)
{
   if (reported_records.sorted.count == 0) {
      VG_(umsg)("Can't print block list : no valid leak search result\n");
      return;
   }
   if (reported_records.search_number != leak_search.number || !search_is_current()) {
      VG_(umsg)("Can't print obsolete block list : redo a leak search first\n");
      return;
   }
   if (first_record == 0 || first_record > reported_records.sorted.count || first_record > last_record) {
      VG_(umsg)("invalid loss record nr: there are %lu\n", reported_records.sorted.count);
      return;
   }
   SizeT bytes = leak_search.n_ids * sizeof(BlockId);
   Listing listing = {host_map(bytes), host_map(bytes), max_blocks};
   link_lost_blocks(&listing);
   for (UInt number = first_record; number <= MIN_OF(last_record, reported_records.sorted.count); number++)
      print_record_blocks(&listing, reported_records.sorted.items[number - 1], first_record == last_record,
         heuristics & ~SET_OF(HEURISTIC_NONE));
   host_unmap(listing.first_child, bytes);
   host_unmap(listing.next_sibling, bytes);
}

// Valgrind's register visitor takes no context.
static const View* view;
static Addr searched;
static SizeT searched_length;

static void print_heuristics_for(Addr pointer, Addr source)
{
   Block block;
   if (!block_index_find(pointer, &block))
      return;
   for (Heuristic heuristic = HEURISTIC_NONE + 1; heuristic < N_HEURISTICS; heuristic++)
      if (pointer != block.start && (heuristic < HEURISTIC_TLS || SET_HAS(options.heuristics, heuristic)) &&
         heuristic_for(view, &block, pointer, source, SET_OF(heuristic)) == heuristic)
         VG_(umsg)("block at %#lx considered reachable by ptr %#lx using %s heuristic\n", block.start,
            pointer, heuristic_name(heuristic));
}

static void search_memory(Addr start, Addr end, void* context)
{
   for (Addr word = start; word < end; word += sizeof(Addr)) {
      Addr offset = *(const Addr*)word - searched;
      if (offset >= searched_length)
         continue;
      if (offset == 0)
         VG_(umsg)("*%#lx points at %#lx\n", word, searched);
      else
         VG_(umsg)("*%#lx interior points at %lu bytes inside %#lx\n", word, offset, searched);
      errors_describe_address(word);
      if (offset != 0)
         print_heuristics_for(searched + offset, word);
   }
}

static void search_register(ThreadId tid, const HChar* name, UWord value)
{
   if (value == searched)
      VG_(umsg)("tid %u register %s pointing at %#lx\n", tid, name, searched);
   else if (value - searched < searched_length)
      VG_(umsg)("tid %u register %s interior pointing %lu bytes inside %#lx\n", tid, name, value - searched,
         searched);
}

static void search_held(const Keeper* keeper, UWord value)
{
   if (value - searched < searched_length)
      VG_(umsg)("%#lx is held by %s\n", value, keeper_label(view, keeper));
}

void who_points_at_print(Addr target, SizeT length)
{
   searched = target;
   searched_length = length;
   if (length == 1)
      VG_(umsg)("Searching for pointers to %#lx\n", target);
   else
      VG_(umsg)("Searching for pointers pointing in %lu bytes from %#lx\n", length, target);

   view = search_open_view(options.heuristics);
   scan_root_memory(search_memory, NULL);
   Block block;
   for (BlockId id = 0; id < block_index.n_ids; id++)
      if (block_index_get(id, &block))
         scan_block(&block, search_memory, NULL);
   scan_root_registers(search_register);
   held_for_each(options.heuristics, search_held);
}
