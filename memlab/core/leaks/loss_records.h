// SPDX-License-Identifier: GPL-2.0-or-later
// Merges a search's verdicts into loss records, and remembers them so that the next can show what changed.

#pragma once

#include "core/accounts/block_table.h"
#include "core/leaks/leak_search.h"

#include "pub_tool_execontext.h"

typedef struct {
   Amount direct;
   ULong indirect_bytes;
} Loss;

typedef struct {
   LeakKind kind;
   Site* site; // the first of those merged
   ExeContext* where;
   Loss now, before;
   UInt number; // from 1
   Bool is_suppressed;
} LossRecord;

// The last row is for suppressed records of any kind.
enum { LEAK_SUPPRESSED = N_LEAK_KINDS };

typedef struct {
   Amount by_kind[N_LEAK_KINDS + 1];
   Amount by_heuristic[N_HEURISTICS];
} LeakTotals;

// A zeroed one is empty, and is about malloc's blocks.
typedef struct LossRecords {
   VECTOR(LossRecord*) sorted; // smallest first. Includes those that have just shrunk to nothing
   WordMap by_key;
   UInt search_number;
   LeakTotals totals, totals_before;
   const BlockTable* table;            // whose blocks it is about instead
   VECTOR(struct LossRecords*) others; // malloc's has those of each other heap
} LossRecords;

// Takes in the latest search.
void loss_records_update(LossRecords* records);

// The records of another heap, made empty if there were none.
LossRecords* loss_records_of_table(LossRecords* records, const BlockTable* table);

// Whether the search gave verdicts on the heap's blocks. `records` may be NULL.
Bool loss_records_cover(const LossRecords* records, const Heap* heap);

// Once each record knows whether it is suppressed.
void loss_records_add_up(LossRecords* records);

// The record that has the site's blocks of this kind, in whichever heap.
LossRecord* loss_records_find(const LossRecords* records, Site* site, LeakKind kind);

// The first leaves the other heaps' records alone.
void loss_records_empty(LossRecords* records);
void loss_records_free(LossRecords* records);

static inline ULong loss_total_bytes(const Loss* loss)
{
   return loss->direct.bytes + loss->indirect_bytes;
}
