// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps a timeline within its capacity.
//
// Time is cut into equal intervals, and each keeps the last state that it saw. A long quiet stretch also has
// a snapshot at its end, as viewers join the points with straight lines and would draw it as a slope.

#include "core/accounts/timeline.h"

void timeline_start(Timeline* timeline, TimeUnit unit, UInt capacity)
{
   *timeline = (Timeline){.unit = unit, .capacity = capacity};
}

static ULong interval_of(const Timeline* timeline, SizeT index)
{
   return timeline->snapshots.items[index].state.time[timeline->unit] / timeline->interval;
}

// Widens the intervals until about half of the snapshots are left.
static void thin(Timeline* timeline)
{
   Snapshots* snapshots = &timeline->snapshots;
   ULong span = snapshots->items[snapshots->count - 1].state.time[timeline->unit];
   timeline->interval = span / (timeline->capacity / 2) + 1;

   SizeT n_kept = 1;
   ULong previous = interval_of(timeline, 0);
   for (SizeT i = 1; i < snapshots->count; i++) {
      ULong interval = interval_of(timeline, i);
      Bool follows_empty_interval = interval > previous + 1;
      previous = interval;
      if (follows_empty_interval || i + 1 == snapshots->count || interval != interval_of(timeline, i + 1))
         snapshots->items[n_kept++] = snapshots->items[i];
      else
         vector_free(&snapshots->items[i].shares);
   }
   snapshots->count = n_kept;
}

Bool timeline_was_quiet(const Timeline* timeline, ULong since, ULong now)
{
   return now - since > MAX_OF(timeline->interval, now / timeline->capacity) * 2;
}

void timeline_add(Timeline* timeline, const Snapshot* snapshot, ULong now)
{
   if (timeline->snapshots.count == timeline->capacity)
      thin(timeline);
   vector_push(&timeline->snapshots, *snapshot);
   timeline->n_taken++;
   timeline->due = timeline->interval ? (now / timeline->interval + 1) * timeline->interval : 0;
}
