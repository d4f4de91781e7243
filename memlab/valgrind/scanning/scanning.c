// SPDX-License-Identifier: GPL-2.0-or-later
// Which words of the program's memory may hold pointers.

#include "scanning/scanning.h"

#include "capture/stacks.h"
#include "capture/stale_slots.h"
#include "capture/threads.h"
#include "heap/accounts.h"
#include "heap/hidden.h"
#include "scanning/used_pages.h"

#include "pub_tool_aspacehl.h"
#include "pub_tool_aspacemgr.h"
#include "pub_tool_debuginfo.h"
#include "pub_tool_machine.h"
#include "pub_tool_threadstate.h"
#include "pub_tool_vki.h"

typedef struct {
   RangeVisitor visit;
   void* context;
} Scan;

ProgramAllocator program_allocator;

static RangeMap skipped;
static RangeMap heap_memory; // no part of it is a root

// What has been found out about pages since the program last ran, by their addresses.
typedef enum { PAGE_IS_PLAIN = 1, PAGE_IS_READABLE = 2 } PageFact; // fit to scan, and fit to look at
static WordMap page_facts;

static void add_all(RangeMap* set, const RangeMap* ranges)
{
   range_map_for_each (range, ranges)
      range_map_add(set, range->start, range->end);
}

// A program's own malloc may hand out memory that it did not map, such as a static array.
static void add_stray_blocks(void)
{
   const Heap* heap = block_table_of_malloc(&ledger)->heap;
   const Range* known = NULL;
   vector_for_each (block, &block_index.custom) {
      if (block->site->family > FAMILY_NEW_ARRAY || (known && block->start < known->end))
         continue;
      known = range_map_find(&program_allocator.pages, block->start);
      if (!known && (block->site->heap == heap || block->site->heap == &ledger.ignored_heap))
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
static void note_plain_blocks(void);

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

void scanning_prepare(const RangeMap* spent)
{
   list_heap_memory();
   used_pages_reset();
   word_map_free(&page_facts);
   if (program_allocator.spare_bytes)
      vector_for_each (block, &block_index.custom)
         block->spare = MIN_OF(program_allocator.spare_bytes(block->start, block->site), ~0U >> 1);
   range_map_free(&skipped);
   if (SET_HAS(options.remedies, REMEDY_DEAD_STACK))
      stacks_collect_dead(&skipped);
   // Ranges on a stack are not skipped. New frames reuse such memory with no request, so memlab would not
   // learn that it is live again.
   range_map_for_each (range, &inaccessible_memory)
      if (!stacks_is_on_any_stack(range->start))
         range_map_add(&skipped, range->start, range->end);
   add_all(&skipped, &unchecked_memory);
   vector_for_each (range, &options.ignored_ranges)
      range_map_add(&skipped, range->first, MAX_OF(range->last, range->last + 1));
   add_all(&skipped, spent);
   if (SET_HAS(options.remedies, REMEDY_CLEAR_FRAMES))
      skip_stale_slots();

   Bool heap_is_plain = tampered_memory.count == 0;
   range_map_for_each (region, regions_all())
      heap_is_plain &= !range_map_overlaps(&skipped, region->start, region->end);
   block_index.plain_limit = heap_is_plain ? VKI_PAGE_SIZE : 0;
   note_plain_blocks();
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

// Another process may shorten the file between the test of a page and its scan.
static void scan_in_file(Addr start, Addr end, void* scan)
{
   for (Addr next; start < end; start = next) {
      next = MIN_OF(end, VG_PGROUNDDN(start) + VKI_PAGE_SIZE);
      system_visit_until_fault(start, next, scan_readable, scan);
   }
}

// Reading a device's memory can have effects.
static Bool is_device(const NSegment* segment)
{
   return segment->kind == SkFileC && (VKI_S_ISCHR(segment->mode) || VKI_S_ISBLK(segment->mode)) &&
      !VG_STREQ(VG_(am_get_filename)(segment), "/dev/zero");
}

// For memory that is not memlab's own, and so may be anything.
static void scan_foreign(Addr start, Addr end, void* scan)
{
   while (start < end) {
      const NSegment* segment = VG_(am_find_nsegment)(start);
      Addr last = segment ? segment->end : start | (VKI_PAGE_SIZE - 1);
      Addr next = MIN_OF(last, end - 1) + 1;
      Bool is_plain = segment && segment->hasR &&
         (segment->kind != SkFileC ||
            ((segment->hasW || range_map_find(&sealed_memory, last)) && !is_device(segment)));
      if (is_plain)
         used_pages_for_each(
            segment, start, next, segment->kind == SkFileC ? scan_in_file : scan_readable, scan);
      start = next;
   }
}

static Bool page_is(PageFact fact, Addr page)
{
   return page && (word_map_get(&page_facts, page) & fact);
}

static void note_plain_page(Addr start, Addr end, void* context)
{
   *word_map_slot(&page_facts, VG_PGROUNDDN(start)) |= PAGE_IS_PLAIN;
}

// Small blocks come in their millions, and each page of them is tested once.
static void scan_foreign_block(Addr start, Addr end, void* scan)
{
   Addr page = VG_PGROUNDDN(start);
   if (end - page <= VKI_PAGE_SIZE && !page_is(PAGE_IS_PLAIN, page))
      scan_foreign(page, page + sizeof(Addr), &(Scan){note_plain_page});
   if (end - page <= VKI_PAGE_SIZE && page_is(PAGE_IS_PLAIN, page))
      scan_whole_words(start, end, scan);
   else
      scan_foreign(start, end, scan);
}

// Here the blocks come in order. A search would look each one's page up in no order, and several times.
static void note_plain_blocks(void)
{
   Addr page = 0;
   Bool is_plain = False;
   vector_for_each (block, &block_index.custom) {
      if (VG_PGROUNDDN(block->start) != page) {
         page = VG_PGROUNDDN(block->start);
         for_each_gap(&skipped, page, page + sizeof(Addr), scan_foreign, &(Scan){note_plain_page});
         is_plain = page_is(PAGE_IS_PLAIN, page) && !range_map_overlaps(&skipped, page, page + VKI_PAGE_SIZE);
      }
      block->is_plain = is_plain && block->start % sizeof(Addr) == 0 &&
         block->start - page + block->size + block->spare <= VKI_PAGE_SIZE;
   }
}

static void scan_visible(Addr start, Addr end, void* scan)
{
   for_each_gap(&skipped, start, end, scan_foreign, scan);
}

static void scan_own_pages(Addr start, Addr end, void* scan)
{
   for (Addr next; start < end; start = next) {
      const NSegment* segment = VG_(am_find_nsegment)(start);
      next = MIN_OF(segment->end, end - 1) + 1;
      used_pages_for_each(segment, start, next, scan_whole_words, scan);
   }
}

void scan_block(const Block* block, RangeVisitor visit, void* context)
{
   Addr end = block->start + block->size;
   if (block->id - block_index.n_slot_ids < block_index.custom.count) {
      const IndexedCustomBlock* custom = &block_index.custom.items[block->id - block_index.n_slot_ids];
      end += custom->spare;
      if (custom->is_plain) {
         scan_whole_words(block->start, end, &(Scan){visit, context});
         return;
      }
   }
   RangeVisitor scan_part = scan_whole_words;
   if (block->id >= block_index.n_slot_ids || range_map_overlaps(&tampered_memory, block->start, end))
      scan_part = scan_foreign_block;
   else if (block->size >= VKI_PAGE_SIZE)
      scan_part = scan_own_pages;
   for_each_gap(&skipped, block->start, end, scan_part, &(Scan){visit, context});
}

// The range may be a reservation of terabytes, so it is taken a segment at a time and not page by page.
void scan_range(Addr start, Addr end, RangeVisitor visit, void* context)
{
   for (const NSegment* segment; start < end && (segment = VG_(am_find_nsegment)(start));) {
      Addr next = MIN_OF(end - 1, segment->end) + 1;
      if (segment->hasR)
         for_each_gap(&skipped, start, next, scan_foreign_block, &(Scan){visit, context});
      start = next;
   }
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

static void scan_unless_stale(Addr start, Addr end, void* context)
{
   const Scan* scan = context;
   for (Addr slot = start; slot < end; slot += sizeof(Addr))
      if (*(const UWord*)slot && !stale_slots_is_stale((const UWord*)slot))
         scan->visit(slot, slot + sizeof(Addr), scan->context);
}

void scan_thread_stack(ThreadId tid, RangeVisitor visit, void* context)
{
   Range live = stacks_live_part(tid);
   used_pages_reset();
   scan_foreign(live.start, live.end, &(Scan){scan_unless_stale, &(Scan){visit, context}});
}

void scan_used_memory(Addr start, Addr end, RangeVisitor visit, void* context)
{
   scan_foreign(start, end, &(Scan){visit, context});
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
   // A thread that was interrupted may be halfway through a copy, with a pointer only in a vector register.
   // In a system call or a client request, those registers hold only stale values.
   for (ThreadId tid = 1; tid < VG_N_THREADS; tid++) {
      const Thread* thread = thread_of(tid);
      if (thread->is_alive && !thread->is_in_syscall && !thread->is_in_request)
         scan_vector_registers(tid, visit);
   }
}

// Tables of virtual functions and the names of classes are there, whether or not the program has read them.
static Bool is_constants_of_object(const NSegment* segment)
{
   const HChar* path = segment->kind == SkFileC && !segment->hasW ? VG_(am_get_filename)(segment) : NULL;
   for (const DebugInfo* object = NULL; path && (object = VG_(next_DebugInfo)(object));)
      if (VG_STREQ(path, VG_(DebugInfo_get_filename)(object)))
         return True;
   return False;
}

Bool scan_can_read(Addr word)
{
   Addr page = VG_PGROUNDDN(word);
   Bool is_own = block_index.plain_limit && regions_run_at(word);
   if (word % sizeof(Addr) != 0 || (!is_own && range_map_overlaps(&skipped, word, word + sizeof(Addr))))
      return False;
   if (page_is(PAGE_IS_PLAIN | PAGE_IS_READABLE, page))
      return True;
   // Unlike a scan of the roots, this may read memory that is read-only.
   const NSegment* segment = VG_(am_find_nsegment)(word);
   if (!segment || !system_is_readable(word, sizeof(Addr)) || is_device(segment) ||
      !(used_pages_has(segment, word) || is_constants_of_object(segment)) ||
      !(is_own || system_page_is_readable(page)))
      return False;
   *word_map_slot(&page_facts, page) |= PAGE_IS_READABLE;
   return True;
}
