// SPDX-License-Identifier: GPL-2.0-or-later
// Loss records and summaries in memcheck's wording, which people's scripts and CI parsers match.

#pragma once

#include "core/leaks/loss_records.h"

// A record as one report shows it.
typedef struct {
   const LossRecord* record;
   UInt n_records;
   DeltaMode delta;
   const LossRecords* records; // that it is one of, if the host needs them
} LeakError;

typedef struct {
   HChar text[64];
} Figure;

// Such as "1,024", or "1,024 (+24)" when changes are shown.
Figure leak_figure(ULong now, ULong before, DeltaMode delta);

typedef struct {
   HChar text[512];
} Headline;

// The line above a record's stack. With `marks_new`, it says so if the last search did not have the record.
Headline leak_report_headline(const LeakError* leak, Bool marks_new);

typedef struct {
   Amount in_use;
   Amount allocated;
   ULong n_frees;
} HeapUsage;

// The rest write to the log.

void leak_report_print_usage(const HeapUsage* usage);

// For a heap other than malloc's.
void leak_report_print_table_usage(const BlockTable* table, Bool is_at_exit);

void leak_report_print_all_freed(void);

typedef struct {
   DeltaMode delta;
   Bool showed_records;
   Bool showed_reachable;
   Bool is_from_monitor;
} SummaryStyle;

void leak_report_print_summary(const LossRecords* records, const SummaryStyle* style);
