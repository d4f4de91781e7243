// SPDX-License-Identifier: GPL-2.0-or-later
// Writes Valgrind's xtree reports.

#include "core/writers/xtree.h"

#include "core/accounts/use.h"
#include "core/stacks/stacks.h"
#include "core/writers/massif.h"
#include "core/writers/stack_graph.h"

enum { N_ALLOCS_EVENTS = 2, N_FULL_EVENTS = 6, N_LEAK_VALUES = 9, N_LEAK_EVENTS = 3 * N_LEAK_VALUES };
enum { EVENT_UNREAD = N_FULL_EVENTS, EVENT_UNTOUCHED, EVENT_STALE, N_MEMORY_EVENTS };

static const CostEvent memory_events[N_MEMORY_EVENTS] = {
   {"curB", "currently allocated Bytes"},
   {"curBk", "currently allocated Blocks"},
   {"totB", "total allocated Bytes"},
   {"totBk", "total allocated Blocks"},
   {"totFdB", "total Freed Bytes"},
   {"totFdBk", "total Freed Blocks"},
   {"unreadB", "total Bytes never read"},
   {"untouchedB", "total Bytes never read or written"},
   {"staleB", "currently allocated Bytes not used lately"},
};

// The events that one report has, as indices into that table.
typedef struct {
   UInt count;
   UInt items[N_MEMORY_EVENTS];
} Events;

// clang-format off
#define LEAK_EVENTS(prefix, change)                                 \
   {prefix "RB", change "Reachable Bytes"},                         \
   {prefix "PB", change "Possibly lost Bytes"},                     \
   {prefix "IB", change "Indirectly lost Bytes"},                   \
   {prefix "DB", change "Definitely lost Bytes, with those they lead"}, \
   {prefix "DIB", change "Indirectly lost Bytes within DB"},        \
   {prefix "RBk", change "Reachable Blocks"},                       \
   {prefix "PBk", change "Possibly lost Blocks"},                   \
   {prefix "IBk", change "Indirectly lost Blocks"},                 \
   {prefix "DBk", change "Definitely lost Blocks"}
// clang-format on

static const CostEvent leak_events[N_LEAK_EVENTS + 2] = {LEAK_EVENTS("", ""),
   LEAK_EVENTS("i", "increase in "), LEAK_EVENTS("d", "decrease in "),
   {"LB", "Bytes whose Last pointer went here"}, {"LBk", "Blocks whose Last pointer went here"}};

static ULong memory_cost(const Ledger* ledger, const Heap* frees, const Site* site, UInt event)
{
   if (site->heap != &ledger->main_heap && site->heap != frees)
      return 0;
   if (event >= EVENT_UNREAD) {
      Unused unused = site->heap == frees ? (Unused){0} : use_total_of_site(ledger->use, site);
      return event == EVENT_UNREAD ? unused.unread : event == EVENT_STALE ? unused.stale : unused.untouched;
   }
   const Amount* amounts[] = {&site->live, &site->allocated, &site->freed_here};
   return event % 2 ? amounts[event / 2]->blocks : amounts[event / 2]->bytes;
}

// Valgrind's own events come first, beginning with `first`.
static Events events_of(const Ledger* ledger, const Heap* frees, UInt first)
{
   Events events = {frees ? N_FULL_EVENTS : N_ALLOCS_EVENTS};
   for (UInt i = 0; i < events.count; i++)
      events.items[i] = (first + i) % events.count;
   if (!use_is_tracked_in(ledger, &ledger->main_heap))
      return events;
   ledger->use->update_sites();
   for (UInt event = EVENT_UNREAD; event < N_MEMORY_EVENTS; event++)
      if (event != EVENT_STALE || ledger->use->window.kind != WINDOW_NONE)
         events.items[events.count++] = event;
   return events;
}

static void write_memory_as_massif(Out* out, const Recording* recording, const Heap* frees)
{
   const Ledger* ledger = recording->ledger;
   Events events = events_of(ledger, frees, 0);
   massif_write_header(out, recording, "xtree memory,", "ms");
   for (UInt i = 0; i < events.count; i++) {
      UInt event = events.items[i];
      Snapshot snapshot = {.detail = DETAIL_ALL_SITES};
      vector_for_each (site, &ledger->sites) {
         ULong cost = memory_cost(ledger, frees, *site, event);
         snapshot.state.live.bytes += cost;
         if (cost > 0)
            vector_push(&snapshot.shares, (Share){*site, cost});
      }
      HChar label[64];
      text_format(
         label, sizeof label, "%s : %s", memory_events[event].name, memory_events[event].description);
      massif_write_snapshot(out, recording, i, i, &snapshot, label);
      vector_free(&snapshot.shares);
   }
}

static void write_memory_as_callgrind(Out* out, const Recording* recording, const Heap* frees)
{
   const Ledger* ledger = recording->ledger;
   // gprof2dot reads only the first event, and draws nonsense if that is zero everywhere.
   Events events =
      events_of(ledger, frees, frees && ledger->main_heap.now.live.bytes == 0 ? N_ALLOCS_EVENTS : 0);
   CostEvent names[N_MEMORY_EVENTS];
   for (UInt i = 0; i < events.count; i++)
      names[i] = memory_events[events.items[i]];

   StackGraph* graph = stack_graph_new(recording, events.count);
   FrameIds frames = {0};
   vector_for_each (item, &ledger->sites) {
      const Site* site = *item;
      ULong costs[N_MEMORY_EVENTS];
      ULong any = 0;
      for (UInt i = 0; i < events.count; i++)
         any |= costs[i] = memory_cost(ledger, frees, site, events.items[i]);
      if (!any)
         continue;
      // Memcheck cuts these stacks at --num-callers, which counts the allocator's frame, and massif at
      // --depth. The longer of the two serves the users of both.
      const StackStyle* style = &recording->symbols->style;
      stack_for_massif(recording->symbols, site, MAX_OF(style->depth, style->num_callers - 1), &frames);
      ULong n_calls = frees ? site->allocated.blocks + site->freed_here.blocks : site->live.blocks;
      stack_graph_add(graph, &frames, costs, n_calls);
   }
   vector_free(&frames);
   stack_graph_write(graph, out, names);
}

void xtree_write_memory(Out* out, const Recording* recording, Bool as_massif, const Heap* frees)
{
   if (as_massif)
      write_memory_as_massif(out, recording, frees);
   else
      write_memory_as_callgrind(out, recording, frees);
}

static ULong excess(ULong value, ULong over)
{
   return value > over ? value - over : 0;
}

// Fills one group of nine with how much `loss` exceeds `base`.
static void set_leak_values(ULong* values, LeakKind kind, const Loss* loss, const Loss* base)
{
   ULong indirect = excess(loss->indirect_bytes, base->indirect_bytes);
   values[kind] = excess(loss->direct.bytes, base->direct.bytes) + indirect;
   values[N_LEAK_KINDS] = indirect;
   values[N_LEAK_KINDS + 1 + kind] = excess(loss->direct.blocks, base->direct.blocks);
}

static void add_stack(
   StackGraph* graph, Symbols* symbols, const Site* site, const ULong* costs, ULong n_calls)
{
   Addr ips[MAX_STACK_DEPTH];
   FrameIds frames = {0};
   stack_append(symbols, &frames, site->epoch, ips, stack_record_ips(symbols, site, ips, MAX_STACK_DEPTH));
   if (stack_record_is_cut(symbols, site))
      vector_push(&frames, stack_cut_mark(symbols));
   stack_graph_add(graph, &frames, costs, n_calls);
   vector_free(&frames);
}

void xtree_write_losses(
   Out* out, const Recording* recording, LossRecord* const* records, SizeT count, const LossPlaces* places)
{
   StackGraph* graph = stack_graph_new(recording, places ? COUNT_OF(leak_events) : N_LEAK_EVENTS);
   for (SizeT i = 0; i < count; i++) {
      const LossRecord* record = records[i];
      ULong costs[COUNT_OF(leak_events)] = {0};
      set_leak_values(costs, record->kind, &record->now, &(Loss){{0}});
      set_leak_values(&costs[N_LEAK_VALUES], record->kind, &record->now, &record->before);
      set_leak_values(&costs[N_LEAK_EVENTS - N_LEAK_VALUES], record->kind, &record->before, &record->now);
      add_stack(graph, recording->symbols, record->site, costs, record->now.direct.blocks);
   }
   for (SizeT i = 0; places && i < places->count; i++) {
      Amount amount = places->items[i].amount;
      const ULong costs[] = {[N_LEAK_EVENTS] = amount.bytes, amount.blocks};
      add_stack(graph, recording->symbols, places->items[i].stack, costs, amount.blocks);
   }
   stack_graph_write(graph, out, leak_events);
}

void xtree_write_leaks(Out* out, const Recording* recording, LossRecord* const* records, SizeT count)
{
   xtree_write_losses(out, recording, records, count, NULL);
}
