// SPDX-License-Identifier: GPL-2.0-or-later
// Finds where the pointers are that leave blocks possibly lost.

#pragma once

#include "core/holders/heap_graph.h"
#include "core/holders/result.h"
#include "core/leaks/loss_records.h"

// Looks in the roots and the reachable blocks. Leaves out the leaks that the records say are suppressed.
InteriorList interior_find(const HeapGraph* graph, const LossRecords* records);
