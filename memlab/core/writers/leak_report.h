// SPDX-License-Identifier: GPL-2.0-or-later
// Prints loss records and summaries in memcheck's wording, as text and as XML.

#pragma once

#include "errors/errors.h"
#include "search/usage.h"

void leak_report_print_record(const LeakError* leak, Bool as_xml);

void leak_report_print_usage(const HeapUsage* usage);

// For a heap other than malloc's.
void leak_report_print_table_usage(const BlockTable* table, Bool is_at_exit);

// Before the records.
void leak_report_print_whether_all_freed(Bool all_freed);

typedef struct {
   DeltaMode delta;
   Bool showed_records;
   Bool showed_reachable;
   Bool is_from_monitor;
} SummaryStyle;

void leak_report_print_summary(const LossRecords* records, const SummaryStyle* style);
