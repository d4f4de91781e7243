// SPDX-License-Identifier: GPL-2.0-or-later
// Which words of the program's memory may hold pointers.

#include "analysis/scanning.h"

#include "capture/stacks.h"
#include "capture/stale_slots.h"
#include "capture/threads.h"
#include "heap/block_table.h"
#include "heap/hidden.h"
#include "platform/page_map.h"
#include "residency/malloc_blocks.h"

#include "pub_tool_aspacehl.h"
#include "pub_tool_aspacemgr.h"
#include "pub_tool_machine.h"
#include "pub_tool_threadstate.h"
#include "pub_tool_vki.h"

// From this size, a block's untouched pages are skipped. Reading them would be slow, and would map them.
enum { SPARSE_BLOCK_SIZE = 64 << 10, PAGES_AT_ONCE = 1024 };

typedef struct {
   RangeVisitor visit;
   void* context;
   RangeVisitor scan_part; // for the pieces of a range that are worth reading
} Scan;

SizeT scan_plain_block_limit;
ProgramAllocator program_allocator;

static RangeMap skipped;
static RangeMap heap_memory; // no part of it is a root
static Bool absent_pages_are_zero;
static Addr plain_page; // the latest that was found readable

static void add_all(RangeMap* set, const RangeMap* ranges)
{
   range_map_for_each (range, ranges)
      range_map_add(set, range->start, range->end);
}

// A program's own malloc may hand out memory that it did not map, such as a static array.
static void add_stray_blocks(void)
{
   const Heap* heap = block_table_of_malloc()->heap;
   const Range* known = NULL;
   vector_for_each (block, &block_index.custom) {
      if (block->site->family > FAMILY_NEW_ARRAY || (known && block->start < known->end))
         continue;
      known = range_map_find(&program_allocator.pages, block->start);
      if (!known && (block->site->heap == heap || block->site->heap == &ignored_heap))
         range_map_add(&heap_memory, block->start, block->start + block->size);
   }
}

static void list_heap_memory(void)
{
   range_map_free(&heap_memory);
   add_all(&heap_memory, regions_all());
   add_all(&heap_memory, &program_allocator.pages);
   add_all(&heap_memory, &program_allocator.state);
   if (program_allocator.is_running)
      add_stray_blocks();
}

static void scan_visible(Addr start, Addr end, void* scan);

static void note_stale_slots(Addr start, Addr end, void* stale)
{
   for (Addr slot = start; slot < end; slot += sizeof(Addr))
      if (*(const UWord*)slot >= VKI_PAGE_SIZE && stale_slots_is_stale((const UWord*)slot))
         range_map_add(stale, slot, slot + sizeof(Addr));
}

static void skip_stale_slots(void)
{
   RangeMap stacks = {0};
   RangeMap stale = {0};
   stacks_collect_all(&stacks);
   range_map_for_each (stack, &stacks)
      scan_visible(stack->start, stack->end, &(Scan){note_stale_slots, &stale});
   add_all(&skipped, &stale);
   range_map_free(&stacks);
   range_map_free(&stale);
}

void scanning_prepare(void)
{
   list_heap_memory();
   plain_page = 1;
   range_map_free(&skipped);
   if (SET_HAS(options.remedies, REMEDY_DEAD_STACK))
      stacks_collect_dead(&skipped);
   // A stack's memory comes back into use with no request, and we would not see that.
   range_map_for_each (range, &inaccessible_memory)
      if (!stacks_is_on_any_stack(range->start))
         range_map_add(&skipped, range->start, range->end);
   add_all(&skipped, &unchecked_memory);
   add_all(&skipped, &options.ignored_ranges);
   absent_pages_are_zero = system_nothing_swapped();
   if (SET_HAS(options.remedies, REMEDY_CLEAR_FRAMES))
      skip_stale_slots();

   Bool heap_is_plain = tampered_memory.count == 0;
   range_map_for_each (region, regions_all())
      heap_is_plain &= !range_map_overlaps(&skipped, region->start, region->end);
   scan_plain_block_limit = heap_is_plain ? SPARSE_BLOCK_SIZE : 0;
}

static void for_each_gap(const RangeMap* ranges, Addr start, Addr end, RangeVisitor visit, void* context)
{
   while (start < end) {
      const Range* next = range_map_next(ranges, start);
      Addr gap_end = next ? MIN_OF(next->start, end) : end;
      Addr resume = next ? next->end : end;
      if (start < gap_end)
         visit(start, gap_end, context);
      start = resume;
   }
}

static void scan_whole_words(Addr start, Addr end, void* context)
{
   const Scan* scan = context;
   start = VG_ROUNDUP(start, sizeof(Addr));
   end = VG_ROUNDDN(end, sizeof(Addr));
   if (start < end)
      scan->visit(start, end, scan->context);
}

static void scan_readable(Addr start, Addr end, void* scan)
{
   system_for_each_readable(start, end, scan_whole_words, scan);
}

static void scan_resident(Addr start, Addr end, void* context)
{
   const Scan* scan = context;
   UChar is_resident[PAGES_AT_ONCE];
   SizeT length;
   for (Addr chunk = VG_PGROUNDDN(start); chunk < end; chunk += length) {
      length = MIN_OF(VG_PGROUNDUP(end) - chunk, PAGES_AT_ONCE * VKI_PAGE_SIZE);
      Bool is_known = system_residency(chunk, length, is_resident);
      for (SizeT page = 0; page < length / VKI_PAGE_SIZE; page++) {
         Addr at = chunk + page * VKI_PAGE_SIZE;
         if (!is_known || (is_resident[page] & 1))
            scan->scan_part(MAX_OF(at, start), MIN_OF(at + VKI_PAGE_SIZE, end), context);
      }
   }
}

// Reading a device's memory can have effects.
static Bool is_device(const NSegment* segment)
{
   return segment->kind == SkFileC && (VKI_S_ISCHR(segment->mode) || VKI_S_ISBLK(segment->mode)) &&
      !VG_STREQ(VG_(am_get_filename)(segment), "/dev/zero");
}

static void scan_in_segment(const NSegment* segment, Addr start, Addr end, Scan* scan)
{
   if (segment->kind == SkAnonC && end - start >= SPARSE_BLOCK_SIZE && absent_pages_are_zero)
      scan_resident(start, end, scan);
   else if (segment->kind != SkAnonC && end - start > VKI_PAGE_SIZE && program_allocator.is_running)
      page_map_read_without_trace(start, end, scan_readable, scan);
   else
      scan_readable(start, end, scan);
}

// For memory that is not memlab's own, and so may be anything.
static void scan_foreign(Addr start, Addr end, void* context)
{
   Scan scan = *(const Scan*)context;
   scan.scan_part = scan_readable;
   while (start < end) {
      const NSegment* segment = VG_(am_find_nsegment)(start);
      Addr last = segment ? segment->end : start | (VKI_PAGE_SIZE - 1);
      Addr next = MIN_OF(last, end - 1) + 1;
      Bool is_plain = segment && segment->hasR &&
         (segment->kind != SkFileC ||
            ((segment->hasW || range_map_find(&sealed_memory, last)) && !is_device(segment)));
      if (is_plain)
         scan_in_segment(segment, start, next, &scan);
      start = next;
   }
}

static void note_plain_page(Addr start, Addr end, void* context)
{
   plain_page = VG_PGROUNDDN(start);
}

// Small blocks come in their millions, and often share a page with the one before.
static void scan_foreign_block(Addr start, Addr end, void* scan)
{
   Addr page = VG_PGROUNDDN(start);
   if (end - page <= VKI_PAGE_SIZE && page != plain_page)
      scan_foreign(page, page + sizeof(Addr), &(Scan){note_plain_page});
   if (end - page <= VKI_PAGE_SIZE && page == plain_page)
      scan_whole_words(start, end, scan);
   else
      scan_foreign(start, end, scan);
}

static void scan_visible(Addr start, Addr end, void* scan)
{
   for_each_gap(&skipped, start, end, scan_foreign, scan);
}

void scan_block_carefully(const Block* block, RangeVisitor visit, void* context)
{
   Addr end = block->start + block->size + malloc_blocks_spare(block->start, block->site);
   RangeVisitor scan_part = scan_whole_words;
   if (block->id >= block_index.n_slot_ids || range_map_overlaps(&tampered_memory, block->start, end))
      scan_part = scan_foreign_block;
   else if (block->size >= SPARSE_BLOCK_SIZE && absent_pages_are_zero)
      scan_part = scan_resident;
   for_each_gap(&skipped, block->start, end, scan_part, &(Scan){visit, context, scan_whole_words});
}

static Bool is_root(const NSegment* segment)
{
   if (!segment->hasR || !segment->hasW)
      return range_map_find(&sealed_memory, segment->end) != NULL;
   return !is_device(segment);
}

void scan_root_memory(RangeVisitor visit, void* context)
{
   Int n_segments;
   Addr* starts = VG_(get_segment_starts)(SkFileC | SkAnonC | SkShmC, &n_segments);
   for (Int i = 0; i < n_segments; i++) {
      const NSegment* segment = VG_(am_find_nsegment)(starts[i]);
      if (is_root(segment))
         for_each_gap(&heap_memory, segment->start, segment->end + 1, scan_visible, &(Scan){visit, context});
   }
   VG_(free)(starts);
}

static void scan_vector_registers(ThreadId tid, RegisterVisitor visit)
{
   UWord words[CPU_VECTORS_SIZE / sizeof(UWord)];
   VG_(get_shadow_regs_area)(tid, (UChar*)words, 0, CPU_OFFSET_VECTORS, sizeof words);
   for (UInt i = 0; i < COUNT_OF(words); i++)
      visit(tid, "vector", words[i]);
}

void scan_root_registers(RegisterVisitor visit)
{
   VG_(apply_to_GP_regs)(visit);
   // A thread that was interrupted may be halfway through a copy. At a call, these registers are stale.
   for (ThreadId tid = 1; tid < VG_N_THREADS; tid++) {
      const Thread* thread = thread_of(tid);
      if (thread->is_alive && !thread->is_in_syscall && !thread->is_in_request)
         scan_vector_registers(tid, visit);
   }
}

static void note_found(Addr start, Addr end, void* found)
{
   *(Bool*)found = True;
}

Bool scan_can_read(Addr word)
{
   if (word % sizeof(Addr) != 0)
      return False;
   if (scan_plain_block_limit && regions_run_at(word))
      return True;
   Bool found = False;
   // Read-only memory too, which is no root: tables of virtual functions are there.
   if (!range_map_overlaps(&skipped, word, word + sizeof(Addr)))
      system_for_each_readable(word, word + sizeof(Addr), note_found, &found);
   return found;
}
