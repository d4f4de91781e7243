// SPDX-License-Identifier: GPL-2.0-or-later
// Finds the cycles that keep lost blocks alive, and groups them by shape.

#pragma once

#include "core/holders/result.h"
#include "core/leaks/loss_records.h"

// Of the latest search, less what its records suppress.
Cycles cycles_find(const LossRecords* records);
