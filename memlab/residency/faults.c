// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps the accounts of touched pages.

#include "residency/faults.h"

#include "capture/site_lookup.h"
#include "capture/stale_slots.h"

#include "pub_tool_aspacemgr.h"
#include "pub_tool_tooliface.h"

enum { LEAF_PAGES = 4096 };

Heap faults_heap;
UChar* faults_touched_map;

static const Callee callee_fault = {"page fault", FAMILY_ANY};
static WordMap leaves; // each has the Site of LEAF_PAGES pages

// NULL if the page has no leaf and `makes_leaf` is false.
static Site** site_slot(Addr page, Bool makes_leaf)
{
   UWord number = page / VKI_PAGE_SIZE;
   UWord key = number / LEAF_PAGES + 1;
   Site** leaf = (Site**)word_map_get(&leaves, key);
   if (!leaf && makes_leaf) {
      leaf = VG_(calloc)("memlab.faults", LEAF_PAGES, sizeof(Site*));
      *word_map_slot(&leaves, key) = (UWord)leaf;
   }
   return leaf ? &leaf[number % LEAF_PAGES] : NULL;
}

static void set_site(Addr page, Site* site)
{
   *site_slot(page, True) = site;
   faults_touched_map[page / VKI_PAGE_SIZE % TOUCHED_MAP_SIZE] = site != NULL;
}

static BlockAccount account_of(Addr page, Site* site)
{
   return (BlockAccount){.site = site, .start = page, .size = VKI_PAGE_SIZE};
}

// Any other access ends in a signal. If the core then grows the stack, the instruction runs again.
static Bool can_be_paged_in(Addr page)
{
   return VG_(am_is_valid_for_client)(page, 1, VKI_PROT_READ) ||
      VG_(am_is_valid_for_client)(page, 1, VKI_PROT_WRITE);
}

void faults_touch(Addr address, UnwindRegs frame)
{
   Addr page = VG_PGROUNDDN(address);
   Site** slot = site_slot(page, False);
   if (slot && *slot) {
      set_site(page, *slot);
   } else if (can_be_paged_in(page)) {
      Site* site = site_of_stack_checked(&faults_heap, &callee_fault, frame);
      BlockAccount account = account_of(page, site);
      heap_add_block(&account);
      set_site(page, site);
   }
}

static void touch_in_kernel(ThreadId tid, Addr start, Addr end)
{
   for (UWord page = start / VKI_PAGE_SIZE; page <= (end - 1) / VKI_PAGE_SIZE; page++)
      if (!faults_touched_map[page % TOUCHED_MAP_SIZE])
         faults_touch(page * VKI_PAGE_SIZE, thread_frame(tid));
}

static void on_written_by_kernel(CorePart part, ThreadId tid, Addr start, SizeT length)
{
   // The core has room for one such function, and this one takes the place of that in threads.c.
   stale_slots_note_kernel_write(part, tid, start, length);
   if (length > 0 && (part == Vg_CoreSysCall || part == Vg_CoreSignal))
      touch_in_kernel(tid, start, start + length);
}

// The first touched page from `page` on, or `end`.
static Addr next_touched(Addr page, Addr end)
{
   while (page < end) {
      Site** slot = site_slot(page, False);
      if (slot && *slot)
         return page;
      Addr step = slot ? VKI_PAGE_SIZE : LEAF_PAGES * VKI_PAGE_SIZE - page % (LEAF_PAGES * VKI_PAGE_SIZE);
      page += MIN_OF(step, end - page);
   }
   return end;
}

static void release(Addr start, Addr end)
{
   for (Addr page = start; (page = next_touched(page, end)) < end;) {
      BlockAccount account = account_of(page, *site_slot(page, False));
      set_site(page, NULL);
      heap_remove_block(&account);
   }
}

static void move(const MappingChange* change)
{
   Addr kept_end =
      change->old_start + MIN_OF(change->old_end - change->old_start, change->end - change->start);
   release(kept_end, change->old_end);
   if (change->start == change->old_start)
      return;
   release(change->start, change->end);
   for (Addr page = change->old_start; (page = next_touched(page, kept_end)) < kept_end;) {
      set_site(page - change->old_start + change->start, *site_slot(page, False));
      set_site(page, NULL);
   }
}

void faults_apply(ThreadId tid, const MappingChange* change)
{
   if (change->action == PAGES_MOVED)
      move(change);
   else if (change->action != PAGES_POPULATED)
      release(VG_PGROUNDUP(change->start), VG_PGROUNDUP(change->end));
   if (change->action == PAGES_POPULATED || change->is_populated)
      touch_in_kernel(tid, change->start, change->end);
}

void faults_start(void)
{
   heap_start(&faults_heap, "faults");
   faults_touched_map = host_map(TOUCHED_MAP_SIZE);
   VG_(track_post_mem_write)(on_written_by_kernel);
}
