// SPDX-License-Identifier: GPL-2.0-or-later
// The tool's one ledger, and its clock.

#include "heap/accounts.h"

#include "pub_tool_libcproc.h"

Ledger ledger;
UsageCorrection usage_correction;

static void refresh(Clock* clock)
{
   // Valgrind's timer wraps after 49 days, which a server can outlast.
   clock->ms += (UInt)(VG_(read_millisecond_timer)() - (UInt)clock->ms);
   clock->ms_is_stale = False;
}

void clock_refresh_ms(void)
{
   refresh(&ledger.clock);
}

void accounts_start(SizeT alignment)
{
   ledger.clock.refresh = refresh;
   ledger_start(&ledger,
      &(LedgerSettings){.time_unit = options.time_unit,
         .max_snapshots = options.max_snapshots,
         .detailed_frequency = options.detailed_frequency,
         .counts_pages = options.pages_as_heap});
   ledger.main_heap.admin = options.heap_admin;
   ledger.main_heap.rounding = options.pages_as_heap ? 0 : alignment - 1;
   ledger.main_heap.is_in_massif_total = options.heap;
}
