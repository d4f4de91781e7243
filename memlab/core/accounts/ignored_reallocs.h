// SPDX-License-Identifier: GPL-2.0-or-later
// When an --ignore-fn resizes a block, massif keeps the block in its profile with the size and the stack that
// it had before. So does memlab.

#pragma once

#include "core/accounts/ledger.h"

// Takes the place of heap_remove_block for the old block.
void ignored_realloc_keep(Ledger* ledger, const BlockAccount* old, const BlockAccount* replacement);

// Follows the kept blocks through later reallocs, until they are freed.
void ignored_reallocs_follow(Ledger* ledger, BlockEvent event, Site* site, Addr start, SizeT size);
