// SPDX-License-Identifier: GPL-2.0-or-later
// Finds where the pointers are that leave blocks possibly lost.

#pragma once

#include "core/holders/heap_graph.h"
#include "core/holders/result.h"
#include "core/leaks/loss_records.h"

// Those from roots and from reachable blocks, less what the records suppress.
InteriorList interior_find(const HeapGraph* graph, const LossRecords* records);
