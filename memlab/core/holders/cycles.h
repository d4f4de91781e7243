// SPDX-License-Identifier: GPL-2.0-or-later
// Finds the cycles that keep lost blocks alive, and groups them by shape.

#pragma once

#include "core/holders/result.h"
#include "core/leaks/loss_records.h"

// Leaves out the leaks that the records say are suppressed.
Cycles cycles_find(Study* study, const LossRecords* records);
