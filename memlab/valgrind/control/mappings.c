// SPDX-License-Identifier: GPL-2.0-or-later
// Valgrind's events about the program's address space.

#include "control/mappings.h"

#include "capture/callees.h"
#include "capture/objects.h"
#include "capture/site_lookup.h"
#include "capture/stacks.h"
#include "capture/ticks.h"
#include "heap/hidden.h"
#include "heap/page_heap.h"
#include "interception/interception.h"
#include "platform/page_map.h"

#include "pub_tool_aspacemgr.h"
#include "pub_tool_threadstate.h"
#include "pub_tool_tooliface.h"

static PageHeap pages;

static void count_pages(Addr start, Addr end, Bool is_at_startup)
{
   if (!options.pages_as_heap)
      return;
   Bool is_new;
   Site* site = is_at_startup
      ? sites_intern(&ledger, &(SiteKey){.heap = &ledger.main_heap, .callee = &callee_mapping}, &is_new)
      : site_of_stack_checked(&ledger.main_heap, &callee_mapping, thread_frame(VG_(get_running_tid)()));
   page_heap_add(&pages, start, end, site);
}

// Servers put a copy of their code in its place, to have it in huge pages. Its hooks must stay.
static Bool may_be_copy_of_code(Addr start)
{
   const NSegment* segment = VG_(am_find_nsegment)(start);
   return segment && segment->kind == SkAnonC && segment->hasR;
}

// What was known about the range no longer holds.
static void forget(Addr start, Addr end)
{
   unwind_forget_bounds();
   if (!may_be_copy_of_code(start))
      objects_note_unmapped(start, end);
   stacks_forget(start, end);
   hidden_forget_mapping(start, end);
   hidden_note_tampering(start, end);
}

static void on_mapped_at_startup(
   Addr start, SizeT length, Bool readable, Bool writable, Bool runs, ULong object)
{
   if (object)
      objects_look_for_new();
   count_pages(start, start + length, True);
}

static void on_mapped(Addr start, SizeT length, Bool readable, Bool writable, Bool runs, ULong object)
{
   forget(start, start + length);
   if (object)
      objects_look_for_new();
   count_pages(start, start + length, False);
}

static void on_unmapped(Addr start, SizeT length)
{
   forget(start, start + length);
   page_heap_remove(&pages, start, start + length);
}

static void on_moved(Addr from, Addr to, SizeT length)
{
   forget(to, to + length);
   page_heap_remove(&pages, from, from + length);
   count_pages(to, to + length, False);
}

static void on_protected(Addr start, SizeT length, Bool readable, Bool writable, Bool runs)
{
   unwind_forget_bounds();
   if (!readable || !writable)
      hidden_note_tampering(start, start + length);
   // The first file pages that a static program protects are its relocated data.
   const NSegment* segment = VG_(am_find_nsegment)(start);
   if (interception.is_static && sealed_memory.count == 0 && readable && !writable && segment &&
      segment->kind == SkFileC)
      range_map_add(&sealed_memory, start, start + length);
}

// The break need not be at a page's edge. A page counts from when the break enters it.
static void on_break_raised(Addr start, SizeT length, ThreadId tid)
{
   count_pages(VG_PGROUNDUP(start), VG_PGROUNDUP(start + length), False);
}

static void on_break_lowered(Addr start, SizeT length)
{
   hidden_forget_mapping(start, start + length);
   page_heap_remove(&pages, VG_PGROUNDUP(start), VG_PGROUNDUP(start + length));
}

static void on_stack_grown(Addr start, SizeT length)
{
   ticks_read_thread(VG_(get_running_tid)());
   heap_change_stacks(&ledger, &ledger.main_heap, (Long)length);
}

static void on_stack_shrunk(Addr start, SizeT length)
{
   ticks_read_thread(VG_(get_running_tid)());
   heap_change_stacks(&ledger, &ledger.main_heap, -(Long)length);
}

static void on_stack_registered(Addr lowest, Addr highest)
{
   stacks_add_for_context(lowest, highest);
}

void mappings_start(void)
{
   page_map_start();
   VG_(track_new_mem_startup)(on_mapped_at_startup);
   VG_(track_new_mem_mmap)(on_mapped);
   VG_(track_die_mem_munmap)(on_unmapped);
   VG_(track_copy_mem_remap)(on_moved);
   VG_(track_change_mem_mprotect)(on_protected);
   VG_(track_new_mem_brk)(on_break_raised);
   VG_(track_die_mem_brk)(on_break_lowered);
   VG_(track_register_stack)(on_stack_registered);
   if (options.stacks) {
      VG_(track_new_mem_stack)(on_stack_grown);
      VG_(track_die_mem_stack)(on_stack_shrunk);
   }
}
