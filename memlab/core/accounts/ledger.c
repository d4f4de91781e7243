// SPDX-License-Identifier: GPL-2.0-or-later
// Sets up the ledger's heaps, and makes the changes that are too rare to inline.

#include "core/accounts/ledger.h"

#include "core/accounts/ignored_reallocs.h"

// The history adds two peaks, the last change and the present state to the timeline.
enum { ADDED_SNAPSHOTS = 4 };

void heaps_listen(Ledger* ledger, BlockListener listener)
{
   vector_push(&ledger->listeners, listener);
   ledger->has_listeners = True;
}

void heaps_tell_listeners(Ledger* ledger, BlockEvent event, Site* site, Addr start, SizeT size)
{
   vector_for_each (listener, &ledger->listeners)
      (*listener)(event, site, start, size);
   if (ledger->ignored_reallocs.is_in_use)
      ignored_reallocs_follow(ledger, event, site, start, size);
}

static void switch_thread(const Ledger* ledger, Heap* heap)
{
   while (heap->threads.count <= ledger->running_thread)
      vector_push(&heap->threads, (ThreadTotals){{0}});
   heap->thread = &heap->threads.items[ledger->running_thread];
}

void heap_start(Ledger* ledger, Heap* heap, const HChar* name)
{
   *heap = (Heap){.name = name, .alarm_bytes = ~0ULL, .own_peak_level = ~0ULL, .is_in_massif_total = True};
   timeline_start(
      &heap->timeline, ledger->settings.time_unit, ledger->settings.max_snapshots - ADDED_SNAPSHOTS);
   switch_thread(ledger, heap);
   vector_push(&ledger->heaps, heap);
}

void ledger_start(Ledger* ledger, const LedgerSettings* settings)
{
   ledger->settings = *settings;
   heap_start(ledger, &ledger->main_heap, settings->counts_pages ? "pages" : "malloc");
   ledger->heap_of_malloc = &ledger->main_heap;
   Heap* ignored = &ledger->ignored_heap;
   ignored->timeline.due = ignored->alarm_bytes = ignored->own_peak_level = ~0ULL;
   switch_thread(ledger, ignored);
}

void heaps_switch_thread(Ledger* ledger, UInt number)
{
   ledger->running_thread = number;
   vector_for_each (heap, &ledger->heaps)
      switch_thread(ledger, *heap);
   switch_thread(ledger, &ledger->ignored_heap);
}

void heaps_inherit(Ledger* ledger)
{
   sites_inherit_all(ledger);
   vector_for_each (heap, &ledger->heaps) {
      memset((*heap)->by_size, 0, sizeof(*heap)->by_size);
      memset((*heap)->threads.items, 0, (*heap)->threads.count * sizeof(ThreadTotals));
      // The profile's peak starts afresh, or the parent's earlier one would hide the child's. The massif file
      // keeps the parent's peak, as massif does.
      (*heap)->peak = (*heap)->now;
      (*heap)->own_peak_level = (*heap)->now.live.bytes;
      (*heap)->peak_stamp = (*heap)->own_peak_stamp = ++(*heap)->stamp;
   }
}

static void change_extra(Heap* heap, Long bytes, Long extra)
{
   Long total = bytes + extra;
   heap->now.extra += extra;
   heap->now.time[TIME_BYTES] += total < 0 ? -total : total;
   heap_end_growth(heap);
}

void heap_replace_block(Ledger* ledger, const BlockAccount* old, const BlockAccount* replacement)
{
   Site* site = replacement->site;
   site->reallocs++;
   site->realloc_copied += MIN_OF(old->size, replacement->size);
   if (UNLIKELY(old->site->heap != site->heap)) {
      if (site->is_ignored)
         ignored_realloc_keep(ledger, old, replacement);
      else
         heap_remove_block(ledger, old);
      heap_add_block(ledger, replacement);
      return;
   }
   heap_begin_change(ledger, site->heap);
   site_change_live(ledger, old->site, -(Long)(old->size - old->lent), -1);
   site_count_free(ledger, BLOCK_RESIZED_FROM, old->site, old->start, old->size);
   site_change_live(ledger, site, (Long)replacement->size, 1);
   site_count_allocation(ledger, BLOCK_RESIZED_TO, site, replacement->start, replacement->size);
   change_extra(
      site->heap, (Long)replacement->size - (Long)old->size, (Long)replacement->extra - (Long)old->extra);
}

void heap_adjust(Ledger* ledger, Site* site, Long bytes, Long blocks, Long extra)
{
   heap_begin_change(ledger, site->heap);
   site_change_live(ledger, site, bytes, blocks);
   change_extra(site->heap, bytes, extra);
}

void heap_change_stacks(Ledger* ledger, Heap* heap, Long bytes)
{
   heap_begin_change(ledger, heap);
   // Stacks are counted from where measuring began, so popping older frames must not go below zero.
   bytes = MAX_OF(bytes, -(Long)heap->now.stacks);
   heap->now.stacks += bytes;
   change_extra(heap, bytes, 0);
}
