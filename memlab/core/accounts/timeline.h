// SPDX-License-Identifier: GPL-2.0-or-later
// A heap's size over time: a bounded number of snapshots, spread evenly however long the run is.

#pragma once

#include "core/accounts/clock.h"
#include "core/accounts/sites.h"

// A heap at one instant.
typedef struct {
   ULong time[N_TIME_UNITS];
   Amount live;
   ULong extra;  // the overhead that massif would assume
   ULong stacks; // under --stacks=yes
} HeapState;

typedef struct {
   Site* site;
   ULong bytes;
} Share;

typedef VECTOR(Share) Shares;

typedef enum {
   DETAIL_NONE,
   DETAIL_MAIN_SITES, // those with at least 1/MAIN_SITE_PARTS of the heap
   DETAIL_ALL_SITES,
} Detail;

enum { MAIN_SITE_PARTS = 200 };

typedef struct {
   HeapState state;
   Detail detail;
   Shares shares;
   Bool is_peak;        // of the bytes that the program asked for
   Bool is_massif_peak; // of those plus overhead and stacks
} Snapshot;

typedef VECTOR(Snapshot) Snapshots;

typedef struct {
   ULong due; // from this time on, the next change takes a snapshot before it applies
   TimeUnit unit;
   UInt capacity;
   ULong interval;
   UInt n_taken;
   Snapshots snapshots;
} Timeline;

void timeline_start(Timeline* timeline, TimeUnit unit, UInt capacity);

// Whether a stretch without changes is long enough to show.
Bool timeline_was_quiet(const Timeline* timeline, ULong since, ULong now);

// Adds a snapshot, whose shares the timeline then owns. `now` is the time of the change that ends its state.
void timeline_add(Timeline* timeline, const Snapshot* snapshot, ULong now);

static inline ULong heap_state_total(const HeapState* state)
{
   return state->live.bytes + state->extra + state->stacks;
}
