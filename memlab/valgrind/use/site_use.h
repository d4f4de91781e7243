// SPDX-License-Identifier: GPL-2.0-or-later
// Follows each block's life in the marks, and keeps the ledger's accounts of use.

#pragma once

#include "platform/range_map.h"

struct Site;

// Sets `ledger.use`. That is NULL again if memory for the marks runs out.
void site_use_start(void);

// For a Feature's `block_moved`.
void site_use_note_move(const struct Site* site, Range from, Range to);
