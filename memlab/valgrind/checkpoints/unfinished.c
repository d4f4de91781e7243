// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps a recent profile, marked unfinished, for a small share of the run's time.
//
// A refresh is made only when the program has run for many times as long as the refresh is likely to take.
// One with a leak search is preferred, as it names the holders. While the heap is too big for that, a quick
// one without a search keeps the profile from getting old.

#include "checkpoints/unfinished.h"

#include "checkpoints/taking.h"
#include "control/leak_check.h"
#include "control/run_files.h"
#include "heap/accounts.h"
#include "files/deputy.h"
#include "output/out_name.h"
#include "platform/idle_thread.h"
#include "platform/kernel.h"

enum {
   RUN_PER_PAUSE = 60,
   // A quick refresh is due when the profile misses one part in so many of the process's life.
   PARTS_OF_LIFE = 4,
};

// Rough costs on a desktop CPU. Each refresh measures how far off they are.
enum { FIXED_NS = 3000000, SITE_NS = 20000, BLOCK_NS = 500, QUICK_BLOCK_NS = 20, RESIDENT_KIB_NS = 250 };

// The blocks of a program's own allocator are in a hash table, and have to be sorted first.
enum { WATCHED_BLOCK_NS = 500 };

typedef enum { NONE, QUICK, SEARCHED, N_DEPTHS } Depth;

ULong unfinished_after_ms;

static struct {
   ULong born_ms;
   ULong next_look_ms; // 0 before the first
   ULong written_ms;
   ULong instructions; // at that time
   Depth depth;
   UInt n_failures;
} state;

static double measured_per_guessed[N_DEPTHS] = {1, 1, 1};

static double guess_ms(Depth depth)
{
   ULong ns = FIXED_NS + ledger.sites.count * (ULong)SITE_NS;
   ULong blocks = ledger.ignored_heap.now.live.blocks;
   vector_for_each (heap, &ledger.heaps)
      blocks += (*heap)->now.live.blocks;
   ns += blocks * (depth == SEARCHED ? BLOCK_NS : QUICK_BLOCK_NS);
   vector_for_each (table, &ledger.tables)
      ns += (*table)->count * (ULong)WATCHED_BLOCK_NS * (depth == SEARCHED ? 3 : 1);
   struct vki_rusage usage;
   if (depth == SEARCHED && KERNEL(getrusage, VKI_RUSAGE_SELF, &usage) == 0)
      ns += usage.ru_maxrss * (ULong)RESIDENT_KIB_NS;
   return (double)(Long)ns / 1e6;
}

static Bool is_affordable(Depth depth)
{
   ULong ran_ms = clock_ms() - state.written_ms;
   return guess_ms(depth) * measured_per_guessed[depth] * RUN_PER_PAUSE <= (double)(Long)ran_ms;
}

// A search now would make the user's own obsolete for `block_list`.
static Bool search_is_being_read(void)
{
   return reported_records.sorted.count > 0 && reported_records.search_number == leak_search.number &&
      search_is_current();
}

static Depth choose_depth(void)
{
   Bool has_run = state.depth == NONE || ledger.clock.instructions != state.instructions;
   Bool may_search = checkpoint_verdicts_are_wanted() && !search_is_being_read();
   if (may_search && (has_run || state.depth < SEARCHED) && is_affordable(SEARCHED))
      return SEARCHED;
   Bool is_old = (clock_ms() - state.written_ms) * PARTS_OF_LIFE >= clock_ms() - state.born_ms;
   return has_run && (is_old || !checkpoint_verdicts_are_wanted()) && is_affordable(QUICK) ? QUICK : NONE;
}

// Gives how long that took.
static ULong refresh(ThreadId tid, Depth depth)
{
   OutFile* file = out_open(&options.profile_file);
   ULong started_ms = clock_ms();
   if (file)
      checkpoint_write(tid, file, (Ending){ENDING_UNFINISHED}, depth == SEARCHED);
   HChar* path = file ? run_files_close_profile(file) : NULL;
   clock_refresh_ms();
   ULong pause_ms = clock_ms() - started_ms;
   state.n_failures = path ? 0 : state.n_failures + 1;
   if (path) {
      measured_per_guessed[depth] = (double)(Long)(pause_ms + 1) / guess_ms(depth);
      state.written_ms = clock_ms();
      state.instructions = ledger.clock.instructions;
      state.depth = depth;
   }
   VG_(free)(path);
   return pause_ms;
}

ULong unfinished_due_ms(void)
{
   if (unfinished_after_ms == 0)
      return NEVER_MS;
   return state.next_look_ms ? state.next_look_ms : state.born_ms + unfinished_after_ms;
}

void unfinished_poll(ThreadId tid)
{
   if (clock_ms() < unfinished_due_ms())
      return;
   const HChar* path = out_path(&options.profile_file);
   // What has gone into a stream cannot be replaced.
   if (!path || out_is_stream(path)) {
      state.next_look_ms = NEVER_MS;
      return;
   }
   Depth depth = choose_depth();
   ULong pause_ms = depth == NONE ? 0 : refresh(tid, depth);
   // Each failure is a line in the log, so the tries get rarer.
   ULong interval_ms = (unfinished_after_ms / 2) << MIN_OF(state.n_failures, 10);
   state.next_look_ms = clock_ms() + MAX_OF(interval_ms, pause_ms * RUN_PER_PAUSE);
}

Bool unfinished_exists(void)
{
   return state.depth != NONE;
}

void unfinished_remove(void)
{
   if (unfinished_exists())
      file_remove(out_path(&options.profile_file));
}

void unfinished_restart(void)
{
   VG_(memset)(&state, 0, sizeof state);
   state.born_ms = state.written_ms = clock_ms();
}
