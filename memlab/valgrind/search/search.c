// SPDX-License-Identifier: GPL-2.0-or-later
// Implements the core's view. The tool shares the program's address space, so a span is the memory itself.

#include "search/search.h"

#include "capture/stacks.h"
#include "capture/threads.h"
#include "heap/quarantine.h"
#include "kernel/held.h"
#include "scanning/scanning.h"
#include "symbols/symbols.h"

#include "pub_tool_aspacemgr.h"

typedef struct {
   SpanVisitor visit;
   void* context;
} SpanScan;

LeakSearch leak_search;

static View program_view;
static UInt view_heuristics;
static ULong n_frees_at_search;

// The host's own visitors of registers and of held pointers take no context.
static KeptVisitor kept_visitor;
static void* kept_context;

static Bool find_block(const View* view, Addr address, Block* block)
{
   return block_index_find(address, block);
}

static Bool get_block(const View* view, BlockId id, Block* block)
{
   return block_index_get(id, block);
}

static BlockId expect_address(const View* view, Addr address)
{
   UInt index = address_index_count_before(&block_index.custom_index, address);
   __builtin_prefetch(&block_index.custom.items[index]);
   __builtin_prefetch(&block_index.custom.items[index] + 2);
   return block_index.n_slot_ids + index;
}

static void expect_block(const View* view, BlockId id)
{
   if (id >= block_index.n_slot_ids)
      __builtin_prefetch((const void*)block_index.custom.items[id - block_index.n_slot_ids].start);
}

static void visit_as_span(Addr start, Addr end, void* context)
{
   const SpanScan* scan = context;
   scan->visit(start, (const UWord*)start, (end - start) / sizeof(UWord), scan->context);
}

static void spans_of_block(const View* view, const Block* block, SpanVisitor visit, void* context)
{
   scan_block(block, visit_as_span, &(SpanScan){visit, context});
}

static void spans_of_range(const View* view, Addr start, Addr end, SpanVisitor visit, void* context)
{
   scan_range(start, end, visit_as_span, &(SpanScan){visit, context});
}

static void spans_of_roots(const View* view, SpanVisitor visit, void* context)
{
   scan_root_memory(visit_as_span, &(SpanScan){visit, context});
}

static Bool read_word(const View* view, Addr address, UWord* value)
{
   return scan_read_word(address, value);
}

static Bool find_mapping(const View* view, Addr address, Mapping* mapping)
{
   const NSegment* segment = address >= VKI_PAGE_SIZE ? VG_(am_find_nsegment)(address) : NULL;
   if (segment)
      *mapping =
         (Mapping){segment->end, segment->kind == SkFileC, segment->hasR, segment->hasX, segment->hasT};
   return segment != NULL;
}

static Bool is_on_stack(const View* view, Addr address)
{
   return stacks_is_on_any_stack(address);
}

static void visit_register(ThreadId tid, const HChar* name, UWord value)
{
   kept_visitor(&(Keeper){HEURISTIC_NONE, NULL, thread_of(tid)->number + 1, name}, value, kept_context);
}

static void scan_registers(const View* view, KeptVisitor visit, void* context)
{
   kept_visitor = visit;
   kept_context = context;
   scan_root_registers(visit_register);
}

static void visit_held(const Keeper* keeper, UWord value)
{
   kept_visitor(keeper, value, kept_context);
}

static void scan_held(const View* view, KeptVisitor visit, void* context)
{
   kept_visitor = visit;
   kept_context = context;
   held_for_each(view_heuristics, visit_held);
}

static Range bounds_of_blocks(void)
{
   Range bounds = {block_index.custom_start, block_index.custom_end};
   range_map_for_each (region, regions_all()) {
      bounds.start = bounds.end ? MIN_OF(bounds.start, region->start) : region->start;
      bounds.end = MAX_OF(bounds.end, region->end);
   }
   return bounds;
}

const View* search_open_view(UInt heuristics)
{
   RangeMap spent = {0};
   held_collect_spent(heuristics, &spent);
   block_index_build();
   scanning_prepare(&spent);
   range_map_free(&spent);

   Range bounds = bounds_of_blocks();
   view_heuristics = heuristics;
   program_view = (View){.ledger = &ledger,
      .symbols = &all_symbols,
      .n_ids = block_index.n_ids,
      .lowest = bounds.start,
      .extent = bounds.end - bounds.start,
      .find_block = find_block,
      .get_block = get_block,
      .expect_address = block_index.custom.count > 0 ? expect_address : NULL,
      .expect_block = block_index.custom.count > 0 ? expect_block : NULL,
      .scan_block = spans_of_block,
      .scan_range = spans_of_range,
      .read_word = read_word,
      .find_mapping = find_mapping,
      .is_on_stack = is_on_stack,
      .scan_roots = spans_of_roots,
      .scan_registers = scan_registers,
      .scan_held = scan_held};
   return &program_view;
}

// Counts the frees so far. If the count changes, the index may point to a deleted slab.
static ULong count_frees(void)
{
   ULong count = quarantine.n_early_releases;
   vector_for_each (site, &ledger.sites)
      count += (*site)->allocated.blocks - (*site)->live.blocks;
   return count;
}

void search_run(UInt heuristics)
{
   n_frees_at_search = count_frees();
   leak_search_run(&leak_search, search_open_view(heuristics), heuristics);
}

Bool search_is_current(void)
{
   return leak_search.number > 0 && leak_search.n_ids == block_index.n_ids &&
      n_frees_at_search == count_frees();
}

Bool search_keeps_stacks(void)
{
   return options.keep_stacktraces != KEEP_FREE && options.keep_stacktraces != KEEP_NONE;
}

void search_update_records(LossRecords* records)
{
   static const UInt n_frames[] = {
      [RESOLUTION_LOW] = 2, [RESOLUTION_MEDIUM] = 4, [RESOLUTION_HIGH] = MAX_STACK_DEPTH};
   loss_records_update(records, &leak_search, search_keeps_stacks() ? n_frames[options.leak_resolution] : 0);
}
