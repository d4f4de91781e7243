// SPDX-License-Identifier: GPL-2.0-or-later
// Totals over the whole heap.

#include "analysis/usage.h"

#include "heap/allocator.h"
#include "heap/pools.h"
#include "platform/system.h"

enum { WINDOW_PAGES = 4096 };

// What is known about one aligned stretch of pages.
typedef struct {
   Addr start, end;
   UChar is_resident[WINDOW_PAGES];
} Window;

static void add_usage(HeapUsage* usage, const Heap* heap)
{
   vector_for_each (item, &heap->sites) {
      const Site* site = *item;
      usage->allocated.bytes += site->allocated.bytes;
      usage->allocated.blocks += site->allocated.blocks;
      if (site->family != FAMILY_POOL) {
         usage->in_use.bytes += site->live.bytes;
         usage->in_use.blocks += site->live.blocks;
         usage->n_frees += site->allocated.blocks - site->live.blocks;
      }
   }
}

HeapUsage usage_of_heap(void)
{
   HeapUsage usage = {{pools_borrowed_bytes}, usage_correction.allocated, usage_correction.n_frees};
   add_usage(&usage, &main_heap);
   add_usage(&usage, &ignored_heap);
   return usage;
}

// `limit` is as far as the memory is known to be mapped.
static ULong resident_bytes(Window* window, Addr start, Addr end, Addr limit)
{
   ULong bytes = 0;
   for (Addr at = start; at < end;) {
      if (at < window->start || at >= window->end) {
         window->start = VG_PGROUNDDN(at);
         window->end =
            window->start + MIN_OF(VG_PGROUNDUP(limit) - window->start, WINDOW_PAGES * VKI_PAGE_SIZE);
         if (!system_residency(window->start, window->end - window->start, window->is_resident))
            VG_(memset)(window->is_resident, 0, WINDOW_PAGES);
      }
      Addr next = MIN_OF(end, VG_PGROUNDDN(at) + VKI_PAGE_SIZE);
      bytes += window->is_resident[(at - window->start) / VKI_PAGE_SIZE] & 1 ? next - at : 0;
      at = next;
   }
   return bytes;
}

ULong* usage_resident_by_site(void)
{
   ULong* resident = VG_(calloc)("memlab.resident", all_sites.count + 1, sizeof(ULong));
   Window window = {0};
   for (Slab* slab = allocator_next_slab(NULL); slab; slab = allocator_next_slab(slab)) {
      Addr limit = range_map_find(regions_all(), slab->run.start)->end;
      for (UInt i = 0; i < slab->n_slots; i++) {
         Slot slot = slab_slot(slab, i);
         if (slot.record->state == SLOT_LIVE)
            resident[slot.record->site] +=
               resident_bytes(&window, slot.start, slot.start + slot_block_size(&slot), limit);
      }
   }
   CustomBlocks custom = pools_all_blocks();
   vector_for_each (item, &custom) {
      const CustomBlock* block = *item;
      ULong bytes =
         resident_bytes(&window, block->start, block->start + block->size, block->start + block->size);
      const Site* lender = pool_block_lender(block);
      resident[block->site->id] += bytes;
      if (lender)
         resident[lender->id] -= MIN_OF(bytes, resident[lender->id]);
   }
   vector_free(&custom);
   return resident;
}
