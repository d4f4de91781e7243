// SPDX-License-Identifier: GPL-2.0-or-later
// A heap's lazily kept peak and its thinned timeline, against a brute-force record of every change.

#include "check.h"
#include "core/accounts/ledger.h"

enum { N_SITES = 12, N_BLOCKS = 40, N_CHANGES = 3000, MAX_SNAPSHOTS = 20 };

static Ledger ledger;

typedef struct {
   Heap heap;
   Site* sites[N_SITES];
   BlockAccount blocks[N_BLOCKS];
   ULong live_after[N_CHANGES + 1]; // by the instruction count, which is the change's number
   ULong peak;
   ULong sites_at_peak[N_SITES];
   ULong own_peak;
   ULong sites_at_own_peak[N_SITES];
} Trial;

static void change_one_block(Trial* trial, ULong* seed)
{
   UInt index = random_below(seed, N_BLOCKS);
   BlockAccount* block = &trial->blocks[index];
   BlockAccount fresh =
      block_account(trial->sites[random_below(seed, N_SITES)], 1 + index, random_below(seed, 500));
   if (!block->site) {
      heap_add_block(&ledger, &fresh);
   } else if (random_below(seed, 3) == 0) {
      heap_replace_block(&ledger, block, &fresh);
   } else {
      heap_remove_block(&ledger, block);
      fresh = (BlockAccount){0};
   }
   *block = fresh;
}

static void record_state(Trial* trial)
{
   ULong by_site[N_SITES] = {0};
   ULong live = 0;
   for (UInt i = 0; i < N_BLOCKS; i++) {
      if (trial->blocks[i].site)
         by_site[trial->blocks[i].site->ips[0]] += trial->blocks[i].size;
      live += trial->blocks[i].size;
   }
   trial->live_after[ledger.clock.instructions] = live;
   if (live > trial->peak) {
      trial->peak = live;
      memcpy(trial->sites_at_peak, by_site, sizeof by_site);
   }
}

static void check_history(Trial* trial)
{
   Snapshots history = heap_history(&ledger, &trial->heap);
   CHECK(history.count <= MAX_SNAPSHOTS && history.count >= MAX_SNAPSHOTS / 2 - 2);
   ULong time = 0;
   UInt n_peaks = 0;
   vector_for_each (snapshot, &history) {
      ULong next = snapshot->state.time[TIME_INSTRUCTIONS];
      CHECK(next >= time && next - time <= N_CHANGES / 3);
      time = next;
      CHECK(snapshot->state.live.bytes == trial->live_after[time]);
      ULong shared = 0;
      vector_for_each (share, &snapshot->shares)
         shared += share->bytes;
      CHECK(snapshot->detail != DETAIL_ALL_SITES || shared == snapshot->state.live.bytes);
      CHECK(!snapshot->is_peak || shared == trial->peak);
      n_peaks += snapshot->is_peak;
   }
   CHECK(n_peaks == 1 && time == N_CHANGES);
   heap_free_history(&history);
}

static void make_sites(Trial* trial)
{
   static const Callee callee = {"malloc"};
   for (Addr ip = 0; ip < N_SITES; ip++) {
      Bool is_new;
      SiteKey key = {&trial->heap, &callee, &ip, 1};
      trial->sites[ip] = sites_intern(&ledger, &key, &is_new);
      CHECK(is_new && sites_intern(&ledger, &key, &is_new) == trial->sites[ip] && !is_new);
   }
}

static void run_trial(Trial* trial, ULong seed)
{
   heap_start(&ledger, &trial->heap, "trial");
   make_sites(trial);
   for (ledger.clock.instructions = 0; ledger.clock.instructions < N_CHANGES;) {
      ledger.clock.instructions++;
      change_one_block(trial, &seed);
      record_state(trial);
   }
   check_history(trial);
   CHECK(trial->heap.peak.live.bytes == trial->peak);
   for (UInt i = 0; i < N_SITES; i++)
      CHECK(trial->sites[i]->at_peak.bytes == trial->sites_at_peak[i]);
}

static void record_own_state(Trial* trial)
{
   ULong own = 0;
   for (UInt i = 0; i < N_SITES; i++)
      own += trial->sites[i]->live.bytes;
   for (UInt i = 0; own > trial->own_peak && i < N_SITES; i++)
      trial->sites_at_own_peak[i] = trial->sites[i]->live.bytes;
   trial->own_peak = MAX_OF(trial->own_peak, own);
}

// Goes on as a forked child, briefly, so that some inherited blocks outlast it.
static void run_child(Trial* trial, ULong seed)
{
   heaps_inherit(&ledger);
   make_sites(trial);
   trial->own_peak = 0;
   for (UInt i = 0; i < 2 * N_BLOCKS; i++) {
      change_one_block(trial, &seed);
      record_own_state(trial);
   }
   for (UInt i = 0; i < N_SITES; i++) {
      site_settle(trial->sites[i]);
      CHECK(trial->sites[i]->at_own_peak.bytes == trial->sites_at_own_peak[i]);
   }
}

int main(void)
{
   static Trial trials[50];
   ledger_start(&ledger, &(LedgerSettings){.max_snapshots = MAX_SNAPSHOTS, .detailed_frequency = 3});
   for (UInt seed = 0; seed < COUNT_OF(trials); seed++) {
      run_trial(&trials[seed], seed);
      run_child(&trials[seed], seed);
      run_child(&trials[seed], seed + 1);
   }
}
