// SPDX-License-Identifier: GPL-2.0-or-later
// Writes the unfinished profile when it is due.

#include "checkpoints/refreshing.h"

#include "checkpoints/taking.h"
#include "common/checkpoints/unfinished.h"
#include "common/files/out_name.h"
#include "control/leak_check.h"
#include "heap/accounts.h"
#include "platform/kernel.h"

// A search now would make the user's own obsolete for `block_list`.
static Bool search_is_being_read(void)
{
   return reported_records.sorted.count > 0 && reported_records.search_number == leak_search.number &&
      search_is_current();
}

static Workload workload_now(void)
{
   Workload load = {.n_sites = ledger.sites.count,
      .n_blocks = ledger.ignored_heap.now.live.blocks,
      .activity = ledger.clock.instructions,
      .wants_verdicts = checkpoint_verdicts_are_wanted()};
   load.may_search = load.wants_verdicts && !search_is_being_read();
   vector_for_each (heap, &ledger.heaps)
      load.n_blocks += (*heap)->now.live.blocks;
   vector_for_each (table, &ledger.tables)
      load.n_hashed_blocks += (*table)->count;
   struct vki_rusage usage;
   if (KERNEL(getrusage, VKI_RUSAGE_SELF, &usage) == 0)
      load.resident_kib = usage.ru_maxrss;
   return load;
}

void unfinished_poll(ThreadId tid)
{
   if (clock_ms() < unfinished_due_ms())
      return;
   Workload load = workload_now();
   Refresh refresh = unfinished_choose(&load, clock_ms());
   OutFile* file = refresh != REFRESH_NONE ? out_open(&options.profile_file) : NULL;
   ULong started_ms = clock_ms();
   HChar* path = NULL;
   if (file) {
      checkpoint_write(tid, file, (Ending){ENDING_UNFINISHED}, refresh == REFRESH_SEARCHED);
      path = out_close_profile(file);
      clock_refresh_ms();
   }
   unfinished_note(refresh, path != NULL, clock_ms() - started_ms, clock_ms());
   host_free(path);
}
