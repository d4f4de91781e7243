// SPDX-License-Identifier: GPL-2.0-or-later
// Writes Valgrind's xtree reports.

#include "core/writers/xtree.h"

#include "capture/blocks.h"
#include "core/writers/massif.h"
#include "core/writers/stack_graph.h"
#include "symbols/contexts.h"

#include "pub_tool_libcfile.h"
#include "pub_tool_options.h"

enum { N_ALLOCS_EVENTS = 2, N_FULL_EVENTS = 6, N_LEAK_VALUES = 9 };

static const CostEvent memory_events[N_FULL_EVENTS] = {
   {"curB", "currently allocated Bytes"},
   {"curBk", "currently allocated Blocks"},
   {"totB", "total allocated Bytes"},
   {"totBk", "total allocated Blocks"},
   {"totFdB", "total Freed Bytes"},
   {"totFdBk", "total Freed Blocks"},
};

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

static const CostEvent leak_events[3 * N_LEAK_VALUES] = {
   LEAK_EVENTS("", ""), LEAK_EVENTS("i", "increase in "), LEAK_EVENTS("d", "decrease in ")};

static ULong memory_cost(const Site* site, UInt event)
{
   if (site->heap != &main_heap && site->heap != &freeing_stacks)
      return 0;
   const Amount* amounts[] = {&site->live, &site->allocated, &site->freed_here};
   return event % 2 ? amounts[event / 2]->blocks : amounts[event / 2]->bytes;
}

static void write_memory_as_massif(OutFile* file, UInt n_events)
{
   massif_write_header(file, "xtree memory,", "ms");
   for (UInt event = 0; event < n_events; event++) {
      Snapshot snapshot = {.detail = DETAIL_ALL_SITES};
      vector_for_each (site, &all_sites) {
         ULong cost = memory_cost(*site, event);
         snapshot.state.live.bytes += cost;
         if (cost > 0)
            vector_push(&snapshot.shares, (Share){*site, cost});
      }
      HChar label[64];
      VG_(snprintf)(
         label, sizeof label, "%s : %s", memory_events[event].name, memory_events[event].description);
      massif_write_snapshot(file, event, event, &snapshot, label);
      vector_free(&snapshot.shares);
   }
}

static void write_memory_as_callgrind(OutFile* file, UInt n_events)
{
   // gprof2dot reads only the first event, and draws nonsense if that is zero everywhere.
   UInt first = n_events == N_FULL_EVENTS && main_heap.now.live.bytes == 0 ? N_ALLOCS_EVENTS : 0;
   CostEvent events[N_FULL_EVENTS];
   for (UInt i = 0; i < n_events; i++)
      events[i] = memory_events[(first + i) % n_events];

   StackGraph* graph = stack_graph_new(n_events);
   FrameIds frames = {0};
   vector_for_each (item, &all_sites) {
      const Site* site = *item;
      ULong costs[N_FULL_EVENTS];
      ULong any = 0;
      for (UInt i = 0; i < n_events; i++)
         any |= costs[i] = memory_cost(site, (first + i) % n_events);
      if (!any)
         continue;
      // Memcheck's report goes by --num-callers, which counts the allocator's frame, and massif's by --depth.
      symbols_massif_frames(site, MAX_OF(options.depth, (UInt)VG_(clo_backtrace_size) - 1), &frames);
      ULong n_calls =
         n_events == N_FULL_EVENTS ? site->allocated.blocks + site->freed_here.blocks : site->live.blocks;
      stack_graph_add(graph, &frames, costs, n_calls);
   }
   vector_free(&frames);
   stack_graph_write(graph, file, events);
}

Bool xtree_is_massif_file(const OutFile* file)
{
   return VG_(strstr)(VG_(basename)(file->path), ".ms") != NULL;
}

void xtree_write_memory(OutFile* file)
{
   UInt n_events = VG_(clo_xtree_memory) == Vg_XTMemory_Full ? N_FULL_EVENTS : N_ALLOCS_EVENTS;
   if (xtree_is_massif_file(file))
      write_memory_as_massif(file, n_events);
   else
      write_memory_as_callgrind(file, n_events);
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

void xtree_write_leaks(OutFile* file, LossRecord* const* records, SizeT count)
{
   StackGraph* graph = stack_graph_new(COUNT_OF(leak_events));
   FrameIds frames = {0};
   for (SizeT i = 0; i < count; i++) {
      const LossRecord* record = records[i];
      ULong costs[3][N_LEAK_VALUES] = {{0}};
      set_leak_values(costs[0], record->kind, &record->now, &(Loss){{0}});
      set_leak_values(costs[1], record->kind, &record->now, &record->before);
      set_leak_values(costs[2], record->kind, &record->before, &record->now);

      Addr ips[MAX_STACK_DEPTH];
      frames.count = 0;
      symbols_append_stack(
         &frames, record->site->epoch, ips, site_context_ips(record->site, ips, MAX_STACK_DEPTH));
      if (site_context_is_cut(record->site))
         vector_push(&frames, symbols_cut_mark());
      stack_graph_add(graph, &frames, (const ULong*)costs, record->now.direct.blocks);
   }
   vector_free(&frames);
   stack_graph_write(graph, file, leak_events);
}
