// SPDX-License-Identifier: GPL-2.0-or-later
// Prints the totals of unused memory, and the places in the program that allocated the most of it.

#include "use/use_log.h"

#include "core/holders/origins.h"
#include "core/support/quantity.h"
#include "core/writers/use_text.h"
#include "heap/accounts.h"
#include "symbols/analyser.h"
#include "symbols/symbols.h"

// The log leaves out a place that accounts for less than this part of the whole.
enum { PLACES_IN_LOG = 5, NOTABLE_PART = 50 };

// All stacks that have the same call as their innermost one in the user's own code.
typedef struct {
   const HChar* call;
   ULong live, allocated;
   Unused unused;
} Entry;

typedef VECTOR(Entry) Entries;

static void add_site(Entry* entry, const Site* site)
{
   entry->live += site->live.bytes;
   entry->allocated += site->allocated.bytes;
   unused_add(&entry->unused, use_total_of_site(ledger.use, site));
}

static Entries entries_of(const Heap* heap)
{
   static Origins origins;
   Entries entries = {0};
   WordMap numbers = {0}; // by call, from 1
   vector_for_each (site, &heap->sites) {
      const HChar* call = origins_type(&origins, &all_symbols, *site, NULL)->call;
      UWord* number = word_map_slot(&numbers, (UWord)call);
      if (!*number) {
         vector_push(&entries, (Entry){call});
         *number = entries.count;
      }
      ASSERT(entries.items);
      add_site(&entries.items[*number - 1], *site);
   }
   word_map_free(&numbers);
   return entries;
}

static Int compare_stale(const void* left, const void* right)
{
   const Entry* a = left;
   const Entry* b = right;
   return a->unused.stale != b->unused.stale ? COMPARE(b->unused.stale, a->unused.stale)
                                             : VG_(strcmp)(a->call, b->call);
}

static Int compare_unread(const void* left, const void* right)
{
   const Entry* a = left;
   const Entry* b = right;
   return a->unused.unread != b->unused.unread ? COMPARE(b->unused.unread, a->unused.unread)
                                               : VG_(strcmp)(a->call, b->call);
}

static void print_stale(Entries* entries, const Entry* total)
{
   VG_(umsg)("   %s live: %s %s\n", quantity_size_text(total->live).text,
      use_share_text(total->unused.stale, total->live).text, use_window_text(ledger.use->window).text);
   vector_sort(entries, compare_stale);
   for (SizeT i = 0; i < MIN_OF(entries->count, PLACES_IN_LOG); i++) {
      const Entry* entry = &entries->items[i];
      if (entry->unused.stale > total->unused.stale / NOTABLE_PART)
         VG_(umsg)("      %s of the %s from %s\n", use_share_text(entry->unused.stale, entry->live).text,
            quantity_size_text(entry->live).text, entry->call);
   }
}

static void print_unread(Entries* entries, const Entry* total)
{
   VG_(umsg)("   %s ever allocated: %s\n", quantity_size_text(total->allocated).text,
      use_unread_text(total->unused, total->allocated).text);
   vector_sort(entries, compare_unread);
   for (SizeT i = 0; i < MIN_OF(entries->count, PLACES_IN_LOG); i++) {
      const Entry* entry = &entries->items[i];
      if (entry->unused.unread > total->unused.unread / NOTABLE_PART)
         VG_(umsg)("      %s of the %s from %s\n",
            use_share_text(entry->unused.unread, entry->allocated).text,
            quantity_size_text(entry->allocated).text, entry->call);
   }
}

static void print_heap(const Heap* heap)
{
   Entry total = {0};
   vector_for_each (site, &heap->sites)
      add_site(&total, *site);
   Entries entries = entries_of(heap);
   Bool is_main = heap == ledger.heap_of_malloc;
   VG_(umsg)("UNUSED MEMORY%s%s:\n", is_main ? "" : " of the heap ", is_main ? "" : heap->name);
   if (ledger.use->window.kind != WINDOW_NONE && total.live > 0)
      print_stale(&entries, &total);
   print_unread(&entries, &total);
   if (ledger.use->window.kind == WINDOW_NONE && is_main)
      VG_(umsg)("   To see what is no longer used, take checkpoints or add --stale-after=<time>.\n");
   VG_(umsg)("\n");
   vector_free(&entries);
}

void use_log_print(void)
{
   vector_for_each (heap, &ledger.heaps)
      if (use_is_tracked_in(&ledger, *heap) && (*heap)->sites.count > 0)
         print_heap(*heap);
   analyser_rest();
}
