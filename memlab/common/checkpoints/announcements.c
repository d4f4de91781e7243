// SPDX-License-Identifier: GPL-2.0-or-later
// What the log says about checkpoints, the heap's limit and exec.

#include "common/checkpoints/announcements.h"

#include "common/files/operations.h"
#include "common/options/options.h"
#include "core/support/quantity.h"

#define NVALGRIND
#include "memlab.h"

void announce_checkpoint(const Checkpoint* taken, const HChar* trigger)
{
   host_log("Checkpoint %u (%s): %s in %s block%s, paused %s ms: %s\n", taken->number, trigger,
      quantity_size_text(taken->live.bytes).text, GROUPED(taken->live.blocks),
      taken->live.blocks == 1 ? "" : "s", GROUPED(taken->paused_ms), path_name(taken->path));
}

void announce_heap_limit(ULong live_bytes, ULong limit)
{
   host_log("\nHeap limit exceeded: %s bytes are live, and --heap-limit is %s (%s).\n", GROUPED(live_bytes),
      GROUPED(limit), quantity_size_text(limit).text);
   host_log(
      "memlab writes a last checkpoint and ends the program with status %d.\n\n", MEMLAB_HEAP_LIMIT_STATUS);
}

void announce_exec(Bool is_followed)
{
   if (options_allow_remarks())
      host_log("\nThe program replaces itself with exec%s.\n",
         is_followed ? "" : "; --trace-children=yes would follow it");
}
