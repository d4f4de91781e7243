// SPDX-License-Identifier: GPL-2.0-or-later
// Merges a search's verdicts into loss records, and remembers them so that the next can show what changed.

#pragma once

#include "core/leaks/leak_search.h"

typedef struct {
   Amount direct;
   ULong indirect_bytes;
} Loss;

typedef struct LossRecord {
   LeakKind kind;
   Site* site; // the first of those merged
   Loss now, before;
   UInt number;        // from 1
   Bool is_suppressed; // the host sets this
   struct LossRecord* same_hash;
} LossRecord;

// The last row is for suppressed records of any kind.
enum { LEAK_SUPPRESSED = N_LEAK_KINDS };

typedef struct {
   Amount by_kind[N_LEAK_KINDS + 1];
   Amount by_heuristic[N_HEURISTICS];
} LeakTotals;

// The records of one heap. A zeroed one is empty, and is about malloc's blocks.
typedef struct LossRecords {
   VECTOR(LossRecord*) sorted; // smallest first. Includes those that have just shrunk to nothing
   WordMap by_site;            // the records of the latest search, by site and kind
   const LeakSearch* search;
   UInt search_number;
   LeakTotals totals, totals_before;
   const BlockTable* table;            // of the heap, or NULL for malloc's
   VECTOR(struct LossRecords*) others; // the records of the other heaps, if these are malloc's
} LossRecords;

// Takes in a new search. Sites share a record if their first `n_frames` addresses are equal.
void loss_records_update(LossRecords* records, const LeakSearch* search, UInt n_frames);

// Which records a repeated search shows: all, or only those that have grown, changed or appeared.
typedef enum { DELTA_ANY, DELTA_INCREASED, DELTA_CHANGED, DELTA_NEW } DeltaMode;

Bool loss_record_is_selected(const LossRecord* record, DeltaMode delta);

// The records of another heap, made empty if there were none.
LossRecords* loss_records_of_table(LossRecords* records, const BlockTable* table);

// Whether the search gave verdicts on the heap's blocks. `records` may be NULL.
Bool loss_records_cover(const LossRecords* records, const Ledger* ledger, const Heap* heap);

// Works out the totals. Call it once each record knows whether it is suppressed.
void loss_records_add_up(LossRecords* records);

// The record that has the site's blocks of this kind, in whichever heap; or NULL if the search found none.
LossRecord* loss_records_find(const LossRecords* records, const Site* site, LeakKind kind);

// Forgets these records, and keeps those of the other heaps.
void loss_records_empty(LossRecords* records);

void loss_records_free(LossRecords* records);

static inline ULong loss_total_bytes(const Loss* loss)
{
   return loss->direct.bytes + loss->indirect_bytes;
}
