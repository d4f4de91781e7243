// SPDX-License-Identifier: GPL-2.0-or-later
// The stacks that added and dropped the references of counted blocks, and which of them lack a partner.

#pragma once

#include "core/leaks/loss_records.h"
#include "platform/host.h"

typedef enum { REFERENCE_FIRST, REFERENCE_RETAIN, REFERENCE_RELEASE } ReferenceKind;

// The calls from one stack.
typedef struct {
   ReferenceKind kind;
   Site* stack;
   ULong count;
   ULong n_unbalanced; // of those, the ones that no release seems to belong to
} Reference;

typedef VECTOR(Reference) References;

void references_start(void);

// Each list has the unbalanced ones first, and must be freed. It is empty if the heap counts no references.
// These are about the blocks that the latest search found definitely lost.
References references_of_site(const Site* site);
References references_of_record(const LossRecords* records, const LossRecord* record);
