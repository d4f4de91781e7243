// SPDX-License-Identifier: GPL-2.0-or-later
// Puts loss records and summaries into Valgrind's log or its XML, as its options ask.

#pragma once

#include "core/writers/leak_report.h"
#include "platform/host.h"

void leak_log_record(const LeakError* leak, Bool as_xml);

void leak_log_usage(const HeapUsage* usage);

// For a heap other than malloc's.
void leak_log_table_usage(const BlockTable* table, Bool is_at_exit);

// Before the records.
void leak_log_whether_all_freed(Bool all_freed);

void leak_log_summary(const LossRecords* records, const SummaryStyle* style);
