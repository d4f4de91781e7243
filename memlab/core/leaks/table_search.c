// SPDX-License-Identifier: GPL-2.0-or-later
// Searches once more for each table, so that following a pool never changes a verdict about malloc's blocks.
//
// The table's blocks are cut out of the memory around them, and count only once something points to them.
// Malloc's blocks are stepping stones: they pass reachability on, and get no verdict here.

#include "core/leaks/table_search.h"

#include "capture/stacks.h"
#include "core/leaks/heuristics.h"
#include "core/leaks/leak_search.h"
#include "kernel/held.h"
#include "scanning/scanning.h"

#include "pub_tool_aspacemgr.h"

// The first three are in order of strength.
typedef enum { UNREACHED, POSSIBLE, REACHABLE, INDIRECT, DEFINITE } Mark;

// Nodes are numbered as in the block index, and the table's blocks follow by address.
typedef struct {
   const BlockTable* table;
   TableBlocks blocks;
   UChar* marks;
   ULong* led_bytes; // by the index in `blocks`
   VECTOR(BlockId) to_scan;
   Mark source;    // of the memory being scanned
   BlockId leader; // while lost blocks are gathered
} Search;

static Search search;

static Block own_block(SizeT index)
{
   const TableBlock* block = search.blocks.items[index];
   return (Block){block_index.n_ids + index, block->start, block->size, block->site};
}

static SizeT count_at_or_below(Addr address)
{
   SizeT low = 0;
   for (SizeT high = search.blocks.count; low < high;) {
      SizeT middle = low + (high - low) / 2;
      if (search.blocks.items[middle]->start <= address)
         low = middle + 1;
      else
         high = middle;
   }
   return low;
}

static Bool find_own(Addr address, Block* block)
{
   SizeT count = address < search.blocks.items[0]->start ? 0 : count_at_or_below(address);
   if (count == 0)
      return False;
   *block = own_block(count - 1);
   return address - block->start < MAX_OF(block->size, 1);
}

static void set_mark(BlockId id, Mark mark)
{
   search.marks[id] = mark;
   vector_push(&search.to_scan, id);
}

static Mark mark_through(const Block* block, Addr pointer, Addr source, Bool holds_anywhere)
{
   Bool holds = search.source == REACHABLE &&
      (holds_anywhere || pointer == block->start || search.marks[block->id] == REACHABLE ||
         heuristic_for(block, pointer, source, leak_search.heuristics) != HEURISTIC_NONE);
   Mark mark = holds ? REACHABLE : POSSIBLE;
   if (mark > search.marks[block->id])
      set_mark(block->id, mark);
   return mark;
}

// A pointer to a block leads to the arena around it too, whose header may be all that points to others.
static void follow(Addr pointer, Addr source, Bool is_held)
{
   Block block;
   Bool holds_a_block = find_own(pointer, &block) &&
      mark_through(&block, pointer, source, is_held || search.table->kind == TABLE_OF_MAPPINGS) == REACHABLE;
   Bool is_start = holds_a_block && pointer == block.start;
   if (block_index_find(pointer, &block))
      mark_through(&block, pointer, source, is_held || is_start);
}

static void claim(Addr pointer)
{
   Block block;
   Bool is_own = find_own(pointer, &block);
   if ((!is_own && !block_index_find(pointer, &block)) || block.id == search.leader)
      return;
   ULong* led_bytes = &search.led_bytes[search.leader - block_index.n_ids];
   if (search.marks[block.id] == UNREACHED) {
      set_mark(block.id, INDIRECT);
      *led_bytes += is_own ? block.size : 0;
   } else if (search.marks[block.id] == DEFINITE) {
      search.marks[block.id] = INDIRECT;
      *led_bytes += block.size + search.led_bytes[block.id - block_index.n_ids];
   }
}

static Bool is_arena_pointer(const Addr* word)
{
   return word_map_get(&search.table->arena_pointers, (Addr)word) == *word;
}

static void scan_words(Addr start, Addr end, void* context)
{
   for (const Addr* word = (const Addr*)start; word < (const Addr*)end; word++) {
      Block arena;
      if (!*word)
         continue;
      if (is_arena_pointer(word)) {
         if (search.leader == NO_BLOCK && block_index_find(*word, &arena))
            mark_through(&arena, *word, (Addr)word, False);
      } else if (search.leader == NO_BLOCK) {
         follow(*word & leak_search.address_bits, (Addr)word, False);
      } else {
         claim(*word & leak_search.address_bits);
      }
   }
}

// An arena on a stack goes out of scope unseen, so no mark there is believed.
static void scan_unless_freed(Addr start, Addr end)
{
   if (search.table->former.pages.count == 0 || stacks_is_on_any_stack(start))
      scan_words(start, end, NULL);
   else
      former_blocks_skip(&search.table->former, start, end, scan_words, NULL);
}

static void scan_between_blocks(Addr start, Addr end, void* context)
{
   SizeT count = count_at_or_below(start);
   for (SizeT i = count ? count - 1 : 0; i < search.blocks.count && search.blocks.items[i]->start < end;
        i++) {
      const TableBlock* block = search.blocks.items[i];
      if (start < block->start)
         scan_unless_freed(start, VG_ROUNDDN(block->start, sizeof(Addr)));
      start = MAX_OF(start, VG_ROUNDUP(block->start + block->size, sizeof(Addr)));
   }
   if (start < end)
      scan_unless_freed(start, end);
}

// A mapping may be a reservation of terabytes, too big to test page by page.
static void scan_own_block(const Block* block)
{
   Addr end = block->start + block->size;
   for (Addr at = block->start; at < end;) {
      const NSegment* segment = VG_(am_find_nsegment)(at);
      if (!segment)
         return;
      Block part = {block->id, at, MIN_OF(end - 1, segment->end) + 1 - at};
      if (segment->hasR)
         scan_block_carefully(&part, scan_words, NULL);
      at += part.size;
   }
}

static void scan_node(BlockId id)
{
   Block block;
   Block around;
   if (id >= block_index.n_ids) {
      block = own_block(id - block_index.n_ids);
      scan_own_block(&block);
   } else if (block_index_get(id, &block)) {
      Bool is_inner = find_own(block.start, &around) && around.size > block.size;
      scan_block(&block, is_inner ? scan_words : scan_between_blocks, NULL);
   }
}

static void scan_all_found(void)
{
   while (search.to_scan.count > 0) {
      BlockId id = search.to_scan.items[--search.to_scan.count];
      search.source = search.marks[id];
      scan_node(id);
   }
}

static void follow_register(ThreadId tid, const HChar* name, UWord value)
{
   follow(value & leak_search.address_bits, 0, False);
}

static void follow_held(const Keeper* keeper, UWord value)
{
   follow(value & leak_search.address_bits, 0, True);
}

static void count_block(const TableBlock* block, LeakKind kind, ULong led_bytes)
{
   SiteVerdicts* verdicts = &leak_search.by_site[block->site->id];
   verdicts->by_kind[kind].bytes += block->size;
   verdicts->by_kind[kind].blocks++;
   verdicts->led_bytes += kind == LEAK_DEFINITE ? led_bytes : 0;
}

static void judge_blocks(void)
{
   static const LeakKind kinds[] = {[POSSIBLE] = LEAK_POSSIBLE,
      [REACHABLE] = LEAK_REACHABLE,
      [INDIRECT] = LEAK_INDIRECT,
      [DEFINITE] = LEAK_DEFINITE};
   SizeT n_nodes = block_index.n_ids + search.blocks.count;
   search.marks = host_map(n_nodes);
   search.led_bytes = host_map(search.blocks.count * sizeof(ULong));

   scan_root_memory(scan_between_blocks, NULL);
   scan_root_registers(follow_register);
   held_for_each(leak_search.heuristics, follow_held);
   scan_all_found();
   for (search.leader = block_index.n_ids; search.leader < n_nodes; search.leader++) {
      if (search.marks[search.leader] == UNREACHED) {
         set_mark(search.leader, DEFINITE);
         scan_all_found();
      }
   }
   for (SizeT i = 0; i < search.blocks.count; i++)
      count_block(search.blocks.items[i], kinds[search.marks[block_index.n_ids + i]], search.led_bytes[i]);

   host_unmap(search.marks, n_nodes);
   host_unmap(search.led_bytes, search.blocks.count * sizeof(ULong));
   vector_free(&search.to_scan);
}

void table_search_run(const BlockTable* table)
{
   search = (Search){table, block_table_sorted(table), .source = REACHABLE, .leader = NO_BLOCK};
   SizeT n_kept = 0;
   vector_for_each (block, &search.blocks) {
      if (table->kind == TABLE_OF_HANDLES)
         count_block(*block, LEAK_DEFINITE, 0);
      else if (table->kind == TABLE_OF_MAPPINGS && (*block)->site->family != FAMILY_CUSTOM)
         count_block(*block, LEAK_REACHABLE, 0);
      else
         search.blocks.items[n_kept++] = *block;
   }
   search.blocks.count = n_kept;
   if (n_kept > 0)
      judge_blocks();
   vector_free(&search.blocks);
}
