// SPDX-License-Identifier: GPL-2.0-or-later
// The ways of losing and the references, in the log, the XML, the xtree and the profile.

#pragma once

#include "core/writers/profile.h"
#include "core/writers/xtree.h"

// After the record's own stack.
void losses_print(const LossRecords* records, const LossRecord* record);

// Only those that are certain.
void losses_add_places(const LossRecords* records, const LossRecord* record, LossPlaces* places);

void losses_write_heap_fields(Json* json, const Heap* heap, const LossRecords* records);
