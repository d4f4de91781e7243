// SPDX-License-Identifier: GPL-2.0-or-later
// Puts loss records and summaries into Valgrind's log or its XML, as its options ask.

#pragma once

#include "core/writers/leak_report.h"
#include "platform/host.h"

void leak_log_record(const LeakError* leak, Bool as_xml);

// If this is set, it prints what follows a record's stack.
extern void (*leak_log_explain)(const LossRecords* records, const LossRecord* record);

// The same for --track=use.
extern void (*leak_log_describe_use)(const LossRecords* records, const LossRecord* record, Bool as_xml);

// At the end of the log. `records` may be NULL.
void leak_log_offer_losses(const LossRecords* records);

void leak_log_usage(const HeapUsage* usage);

// For a heap other than malloc's.
void leak_log_table_usage(const BlockTable* table, Bool is_at_exit);

// Before the records.
void leak_log_whether_all_freed(Bool all_freed);

void leak_log_summary(const LossRecords* records, const SummaryStyle* style);
