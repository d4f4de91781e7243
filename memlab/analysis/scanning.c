// SPDX-License-Identifier: GPL-2.0-or-later
// Which words of the program's memory may hold pointers.

#include "analysis/scanning.h"

#include "capture/stacks.h"
#include "capture/threads.h"
#include "heap/hidden.h"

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
} Scan;

SizeT scan_plain_block_limit;

static RangeMap skipped;
static Bool absent_pages_are_zero;

static void skip_all(const RangeMap* ranges)
{
   range_map_for_each (range, ranges)
      range_map_add(&skipped, range->start, range->end);
}

void scanning_prepare(void)
{
   range_map_free(&skipped);
   if (SET_HAS(options.remedies, REMEDY_DEAD_STACK))
      stacks_collect_dead(&skipped);
   skip_all(&inaccessible_memory);
   skip_all(&unchecked_memory);
   skip_all(&options.ignored_ranges);

   Bool heap_is_plain = tampered_memory.count == 0;
   range_map_for_each (region, regions_all())
      heap_is_plain &= !range_map_overlaps(&skipped, region->start, region->end);
   scan_plain_block_limit = heap_is_plain ? SPARSE_BLOCK_SIZE : 0;
   absent_pages_are_zero = system_nothing_swapped();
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

static void scan_visible(Addr start, Addr end, void* scan)
{
   for_each_gap(&skipped, start, end, scan_readable, scan);
}

static void scan_resident(Addr start, Addr end, void* scan)
{
   UChar is_resident[PAGES_AT_ONCE];
   for (Addr chunk = VG_PGROUNDDN(start); chunk < end; chunk += PAGES_AT_ONCE * VKI_PAGE_SIZE) {
      SizeT length = MIN_OF(VG_PGROUNDUP(end) - chunk, PAGES_AT_ONCE * VKI_PAGE_SIZE);
      Bool is_known = system_residency(chunk, length, is_resident);
      for (SizeT page = 0; page < length / VKI_PAGE_SIZE; page++) {
         Addr at = chunk + page * VKI_PAGE_SIZE;
         if (!is_known || (is_resident[page] & 1))
            scan_whole_words(MAX_OF(at, start), MIN_OF(at + VKI_PAGE_SIZE, end), scan);
      }
   }
}

void scan_block_carefully(const Block* block, RangeVisitor visit, void* context)
{
   Addr end = block->start + block->size;
   RangeVisitor scan_part = scan_whole_words;
   if (block->id >= block_index.n_slot_ids || range_map_overlaps(&tampered_memory, block->start, end))
      scan_part = scan_readable;
   else if (block->size >= SPARSE_BLOCK_SIZE && absent_pages_are_zero)
      scan_part = scan_resident;
   for_each_gap(&skipped, block->start, end, scan_part, &(Scan){visit, context});
}

static Bool is_root(const NSegment* segment)
{
   if (!segment->hasR || !segment->hasW)
      return range_map_find(&sealed_memory, segment->end) != NULL;
   // Reading a device's memory can have effects.
   if (segment->kind == SkFileC && (VKI_S_ISCHR(segment->mode) || VKI_S_ISBLK(segment->mode)))
      return VG_STREQ(VG_(am_get_filename)(segment), "/dev/zero");
   return True;
}

void scan_root_memory(RangeVisitor visit, void* context)
{
   Int n_segments;
   Addr* starts = VG_(get_segment_starts)(SkFileC | SkAnonC | SkShmC, &n_segments);
   for (Int i = 0; i < n_segments; i++) {
      const NSegment* segment = VG_(am_find_nsegment)(starts[i]);
      if (is_root(segment))
         for_each_gap(regions_all(), segment->start, segment->end + 1, scan_visible, &(Scan){visit, context});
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
   scan_visible(word, word + sizeof(Addr), &(Scan){note_found, &found});
   return found;
}
