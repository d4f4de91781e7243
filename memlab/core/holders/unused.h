// SPDX-License-Identifier: GPL-2.0-or-later
// Unused memory among the holders: what each block adds, and the log's section.

#pragma once

#include "core/holders/result.h"

// The ledger must have accounts of use, and the block must come from view_get.
Unused unused_of_block(const View* view, const Block* block);

// Prints nothing unless use was tracked. `limit` is on the holders named for each kind of disuse.
void holders_print_unused(const HolderTree* tree, UInt limit);
