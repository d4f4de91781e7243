// SPDX-License-Identifier: GPL-2.0-or-later
// The tool's one ledger, which has all sites and heaps, and its clock.

#pragma once

#include "core/accounts/block_table.h"
#include "core/accounts/ledger.h"
#include "setup/options.h"

extern Ledger ledger;

// Memcheck's totals count calls with a bad pointer, although no block came or went, and leave out the frees
// that a pool makes by itself. This is what must be added to our totals to match them.
typedef struct {
   Amount allocated;
   Long n_frees;
} UsageCorrection;

extern UsageCorrection usage_correction;

void accounts_start(SizeT alignment);

void clock_refresh_ms(void);

ALWAYS_INLINE ULong clock_ms(void)
{
   return clock_read_ms(&ledger.clock);
}
