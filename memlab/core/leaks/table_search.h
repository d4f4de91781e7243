// SPDX-License-Identifier: GPL-2.0-or-later
// Leak verdicts for the blocks of a table, whose memory may lie inside malloc's blocks or inside the roots.

#pragma once

#include "core/accounts/block_table.h"

// Right after leak_search_run. Adds the table's sites to `leak_search.by_site`, and changes no other verdict.
void table_search_run(const BlockTable* table);
