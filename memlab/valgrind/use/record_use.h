// SPDX-License-Identifier: GPL-2.0-or-later
// Says under a loss record how much of its blocks goes unused. In the XML there is no other room for that.

#pragma once

#include "core/leaks/loss_records.h"

void record_use_print(const LossRecords* records, const LossRecord* record, Bool as_xml);
