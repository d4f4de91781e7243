// SPDX-License-Identifier: GPL-2.0-or-later
// What the log says about a leak scope. Its records have only the lost blocks that the scope allocated.

#pragma once

#include "core/leaks/loss_records.h"

// Leaves out the suppressed records.
Amount scope_report_lost(const LossRecords* records);

// `label` may be NULL.
void scope_report_print_headline(Amount lost, const HChar* label);

// An indirectly lost block may hang from an older one, for which the scope reports no error.
static inline Bool scope_report_is_error(const LossRecord* record, UInt error_kinds)
{
   return SET_HAS(error_kinds, record->kind) || SET_HAS(error_kinds, LEAK_DEFINITE);
}
