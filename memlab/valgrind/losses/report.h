// SPDX-License-Identifier: GPL-2.0-or-later
// The ways of losing and the references, in the log, the XML and the profile.

#pragma once

#include "core/writers/profile.h"

// After the record's own stack.
void losses_print(const LossRecords* records, const LossRecord* record);

void losses_write_heap_fields(Json* json, const Heap* heap, const LossRecords* records);
