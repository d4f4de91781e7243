// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps the accounts of touched pages.

#include "residency/faults.h"

#include "capture/kernel_accesses.h"
#include "capture/site_lookup.h"
#include "platform/system.h"

#include "pub_tool_aspacemgr.h"
#include "pub_tool_tooliface.h"

enum { LEAF_PAGES = 4096 };

Heap faults_heap;
UChar* faults_touched_map;

static const Callee callee_fault = {"page fault", FAMILY_ANY};
static WordMap leaves;  // each has the Site of LEAF_PAGES pages
static RangeMap shared; // the mappings that are not private. The value is True for those of a file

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

static void set_site(Addr page, Site* site, PageState state)
{
   *site_slot(page, True) = site;
   faults_touched_map[page / VKI_PAGE_SIZE % TOUCHED_MAP_SIZE] = state;
}

static BlockAccount account_of(Addr page, Site* site)
{
   return (BlockAccount){.site = site, .start = page, .size = VKI_PAGE_SIZE};
}

// Any other access ends in a signal. Valgrind grows the main stack into the reservation below it.
static Bool can_be_paged_in(Addr page, PageState needed)
{
   const NSegment* segment = VG_(am_find_nsegment)(page);
   return (segment && segment->kind == SkResvn && segment->smode == SmUpper) ||
      VG_(am_is_valid_for_client)(page, 1, VKI_PROT_WRITE) ||
         (needed == PAGE_READ_ONLY && VG_(am_is_valid_for_client)(page, 1, VKI_PROT_READ));
}

static const Range* sharing_of(Addr page)
{
   static const Range system_v_segment = {0};
   const NSegment* segment = VG_(am_find_nsegment)(page);
   return segment && segment->kind == SkShmC ? &system_v_segment : range_map_find(&shared, page);
}

// A second fault gives the program a page of its own, in place of the page of zeros or a shared one.
void faults_touch(Addr address, PageState needed, UnwindRegs frame)
{
   Addr page = VG_PGROUNDDN(address);
   if (!can_be_paged_in(page, needed))
      return;
   faults_release(page, page + VKI_PAGE_SIZE);
   Site* site = site_of_stack_checked(&faults_heap, &callee_fault, frame);
   BlockAccount account = account_of(page, site);
   heap_add_block(&ledger, &account);
   // Shared memory that has no file is writable from its first fault on.
   const Range* sharing = sharing_of(page);
   set_site(page, site, sharing && !sharing->value ? PAGE_WRITABLE : needed);
}

static Bool is_resident(Addr page)
{
   UChar state;
   return system_residency(page, VKI_PAGE_SIZE, &state) && (state & 1);
}

void faults_touch_resident(ThreadId tid, Addr start, Addr end, PageState needed)
{
   UChar states[LEAF_PAGES];
   for (Addr first = VG_PGROUNDDN(start); first < end;) {
      SizeT length = MIN_OF(end - first, LEAF_PAGES * VKI_PAGE_SIZE);
      if (!system_residency(first, length, states))
         return;
      for (SizeT i = 0; i * VKI_PAGE_SIZE < length; i++) {
         Addr page = first + i * VKI_PAGE_SIZE;
         PageState reached = (states[i] & 1) && can_be_paged_in(page, needed) ? needed : PAGE_READ_ONLY;
         if ((states[i] & 1) && faults_state_of(page) < reached)
            faults_touch(page, reached, thread_frame(tid));
      }
      first += length;
   }
}

static void on_written_by_kernel(CorePart part, ThreadId tid, Addr start, SizeT length)
{
   if (part != Vg_CoreSysCall && part != Vg_CoreSignal)
      return;
   for (UWord page = start / VKI_PAGE_SIZE; page <= (start + length - 1) / VKI_PAGE_SIZE; page++)
      if (faults_state_of(page * VKI_PAGE_SIZE) != PAGE_WRITABLE)
         faults_touch(page * VKI_PAGE_SIZE, PAGE_WRITABLE, thread_frame(tid));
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

void faults_release(Addr start, Addr end)
{
   for (Addr page = start; (page = next_touched(page, end)) < end;) {
      BlockAccount account = account_of(page, *site_slot(page, False));
      set_site(page, NULL, PAGE_ABSENT);
      heap_remove_block(&ledger, &account);
   }
}

void faults_release_evicted(Addr start, Addr end)
{
   for (Addr page = start; (page = next_touched(page, end)) < end; page += VKI_PAGE_SIZE)
      if (!is_resident(page))
         faults_release(page, page + VKI_PAGE_SIZE);
}

// Private pages become copy-on-write. The kernel leaves a child to fault the shared ones in again.
void faults_after_fork(Bool is_child)
{
   for (SizeT i = 0; i < leaves.capacity; i++) {
      for (UWord slot = 0; leaves.entries[i].key && slot < LEAF_PAGES; slot++) {
         Site* site = ((Site**)leaves.entries[i].value)[slot];
         Addr page = ((leaves.entries[i].key - 1) * LEAF_PAGES + slot) * VKI_PAGE_SIZE;
         if (site && !sharing_of(page))
            set_site(page, site, PAGE_READ_ONLY);
         else if (site && is_child)
            faults_release(page, page + VKI_PAGE_SIZE);
      }
   }
}

static void move(const MappingChange* change)
{
   const Range* found = range_map_find(&shared, change->old_start);
   Range sharing = found ? *found : (Range){0};
   range_map_cut(&shared, change->old_start, change->old_end, NULL, NULL);
   range_map_cut(&shared, change->start, change->end, NULL, NULL);
   if (sharing.end)
      range_map_set(&shared, change->start, change->end, sharing.value);

   Addr kept_end =
      change->old_start + MIN_OF(change->old_end - change->old_start, change->end - change->start);
   faults_release(kept_end, change->old_end);
   if (change->start == change->old_start)
      return;
   faults_release(change->start, change->end);
   for (Addr page = change->old_start; (page = next_touched(page, kept_end)) < kept_end;) {
      set_site(page - change->old_start + change->start, *site_slot(page, False), faults_state_of(page));
      set_site(page, NULL, PAGE_ABSENT);
   }
}

void faults_apply(ThreadId tid, const MappingChange* change)
{
   if (change->action == PAGES_MOVED) {
      move(change);
      return;
   }
   faults_release(VG_PGROUNDUP(change->start), VG_PGROUNDUP(change->end));
   if (change->action != PAGES_DISCARDED)
      range_map_cut(&shared, change->start, change->end, NULL, NULL);
   if (change->is_shared)
      range_map_set(&shared, change->start, change->end, change->is_file);
   if (change->is_populated)
      faults_touch_resident(tid, change->start, change->end, PAGE_WRITABLE);
}

void faults_start(void)
{
   heap_start(&ledger, &faults_heap, "faults");
   faults_touched_map = host_map(TOUCHED_MAP_SIZE);
   kernel_accesses_subscribe(&(KernelListener){.written = on_written_by_kernel});
}
