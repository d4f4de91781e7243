// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps a recent profile, marked unfinished, for a small share of the run's time.
//
// A refresh is made only when the program has run for many times as long as the refresh is likely to take.
// One with a leak search is preferred, as it names the holders. While the heap is too big for that, a quick
// one without a search keeps the profile from getting old.

#include "common/checkpoints/unfinished.h"

#include "common/checkpoints/settings.h"
#include "common/files/deputy.h"
#include "common/files/out_name.h"
#include "common/options/options.h"

enum {
   RUN_PER_PAUSE = 60,
   // A quick refresh is due when the profile misses one part in so many of the process's life.
   PARTS_OF_LIFE = 4,
};

// Rough costs on a desktop CPU. Each refresh measures how far off they are.
enum { FIXED_NS = 3000000, SITE_NS = 20000, BLOCK_NS = 500, QUICK_BLOCK_NS = 20, RESIDENT_KIB_NS = 250 };

enum { HASHED_BLOCK_NS = 500 };

static struct {
   ULong born_ms;
   ULong next_look_ms; // 0 before the first
   ULong written_ms;
   ULong activity; // at that time
   Refresh last;
   UInt n_failures;
   Workload workload; // at the latest look
} state;

static double measured_per_guessed[N_REFRESHES] = {1, 1, 1};

static double guess_ms(Refresh refresh)
{
   const Workload* load = &state.workload;
   ULong ns = FIXED_NS + load->n_sites * SITE_NS;
   if (refresh == REFRESH_SEARCHED)
      ns += load->n_blocks * BLOCK_NS + load->n_hashed_blocks * HASHED_BLOCK_NS * 3 +
         load->resident_kib * RESIDENT_KIB_NS;
   else
      ns += load->n_blocks * QUICK_BLOCK_NS + load->n_hashed_blocks * HASHED_BLOCK_NS;
   return (double)(Long)ns / 1e6;
}

static Bool is_affordable(Refresh refresh, ULong ran_ms)
{
   return guess_ms(refresh) * measured_per_guessed[refresh] * RUN_PER_PAUSE <= (double)(Long)ran_ms;
}

// What has gone into a stream cannot be replaced.
static Bool can_be_replaced(void)
{
   const HChar* path = out_path(&options.profile_file);
   return path && !out_is_stream(path);
}

Refresh unfinished_choose(const Workload* workload, ULong now_ms)
{
   state.workload = *workload;
   if (!can_be_replaced()) {
      state.next_look_ms = ~0ULL;
      return REFRESH_NONE;
   }
   ULong ran_ms = now_ms - state.written_ms;
   Bool has_run = state.last == REFRESH_NONE || workload->activity != state.activity;
   if (workload->may_search && (has_run || state.last < REFRESH_SEARCHED) &&
      is_affordable(REFRESH_SEARCHED, ran_ms))
      return REFRESH_SEARCHED;
   Bool is_old = ran_ms * PARTS_OF_LIFE >= now_ms - state.born_ms;
   Bool is_wanted = has_run && (is_old || !workload->wants_verdicts);
   return is_wanted && is_affordable(REFRESH_QUICK, ran_ms) ? REFRESH_QUICK : REFRESH_NONE;
}

void unfinished_note(Refresh refresh, Bool is_written, ULong took_ms, ULong now_ms)
{
   if (refresh != REFRESH_NONE)
      state.n_failures = is_written ? 0 : state.n_failures + 1;
   if (is_written) {
      measured_per_guessed[refresh] = (double)(Long)(took_ms + 1) / guess_ms(refresh);
      state.written_ms = now_ms;
      state.activity = state.workload.activity;
      state.last = refresh;
   }
   // Each failure is a line in the log, so the tries get rarer.
   ULong interval_ms = (checkpoint_settings.unfinished_after_ms / 2) << MIN_OF(state.n_failures, 10);
   state.next_look_ms = MAX_OF(state.next_look_ms, now_ms + MAX_OF(interval_ms, took_ms * RUN_PER_PAUSE));
}

ULong unfinished_due_ms(void)
{
   if (checkpoint_settings.unfinished_after_ms == 0)
      return ~0ULL;
   return state.next_look_ms ? state.next_look_ms : state.born_ms + checkpoint_settings.unfinished_after_ms;
}

void unfinished_remove(void)
{
   if (state.last != REFRESH_NONE)
      file_remove(out_path(&options.profile_file));
}

void unfinished_restart(ULong now_ms)
{
   memset(&state, 0, sizeof state);
   state.born_ms = state.written_ms = now_ms;
}
