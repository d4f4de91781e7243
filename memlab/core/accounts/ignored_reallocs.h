// SPDX-License-Identifier: GPL-2.0-or-later
// As in massif, a block that an --ignore-fn resizes stays in the profile with its former size and stack.

#pragma once

#include "core/accounts/heap.h"

// What those blocks still count for. Their present sizes are in `ignored_heap`, so a sum of both must deduct
// it.
extern Amount kept_by_ignored_reallocs;

// In place of heap_remove_block for the old block.
void ignored_realloc_keep(const BlockAccount* old, const BlockAccount* replacement);
