// SPDX-License-Identifier: GPL-2.0-or-later
// From the guest's registers to the site of its stack.

#include "capture/site_lookup.h"

#include "capture/callees.h"
#include "capture/unloading.h"
#include "symbols/symbols.h"

#include "pub_tool_debuginfo.h"
#include "pub_tool_machine.h"
#include "pub_tool_options.h"

enum {
   MAX_BUCKET_LENGTH = 16,
   KNOWN_STACKS_BYTES = 16 << 20, // when full, all are forgotten
   ALLOC_FN_DEPTH = 50,           // frames that an --alloc-fn may take off the top
};

KnownStack* known_stacks[N_KNOWN_STACK_BUCKETS];

static UChar* known_memory;
static SizeT known_bytes_used;
static UInt depth;
static Bool ignores_all;

void site_lookup_forget_all(void)
{
   if (known_bytes_used > 0)
      cpu_fill((Addr)known_stacks, 0, sizeof known_stacks);
   known_bytes_used = 0;
}

void site_lookup_ignore_all(Bool ignores)
{
   if (ignores != ignores_all)
      site_lookup_forget_all();
   ignores_all = ignores;
}

void site_lookup_need_depth(UInt n_ips)
{
   depth = MAX_OF(depth, MIN_OF(n_ips, MAX_STACK_DEPTH));
   site_lookup_forget_all();
}

void site_lookup_start(void)
{
   known_memory = host_map(KNOWN_STACKS_BYTES);
   site_lookup_need_depth(options.depth + (options.alloc_fns.count ? ALLOC_FN_DEPTH : 0));
   site_lookup_need_depth(VG_(clo_backtrace_size));
}

UnwindRegs thread_frame(ThreadId tid)
{
   GuestState state;
   VG_(get_shadow_regs_area)(tid, (UChar*)&state, 0, 0, sizeof state);
   return cpu_current_frame(&state);
}

Site* site_ignored_twin(Site* site)
{
   if (site->heap == &ledger.ignored_heap)
      return site;
   if (!site->ignored_twin) {
      Bool is_new;
      SiteKey key = {&ledger.ignored_heap, site->callee, site->ips, site->n_ips, site->is_truncated,
         site->epoch, site->tenants};
      site->ignored_twin = sites_intern(&ledger, &key, &is_new);
      site->ignored_twin->is_ignored = site->is_ignored;
   }
   return site->ignored_twin;
}

static Site* site_of_walk(Heap* heap, const Callee* callee, const Walk* walk)
{
   SiteKey key = {heap, callee, walk->ips, walk->n_ips, walk->is_truncated, VG_(current_DiEpoch)().n};
   for (const Callee* wrapper;
        callee->frames[0] && key.n_ips > 1 && (wrapper = callees_wrapper_at(key.ips[0]));) {
      key.ips++;
      key.n_ips--;
      const Callee* array_wrapper = callees_array_wrapper_called_from(key.ips[0]);
      key.callee = array_wrapper ? array_wrapper : wrapper;
   }
   key.tenants = unloading_tenants_of(key.ips, key.n_ips);
   Bool is_new;
   Site* site = sites_intern(&ledger, &key, &is_new);
   if (is_new && heap == &ledger.main_heap && options.ignore_fns.count > 0)
      site->is_ignored = stack_is_ignored(&all_symbols, site);
   return site->is_ignored || (ignores_all && heap == &ledger.main_heap) ? site_ignored_twin(site) : site;
}

static void remember(KnownStack** bucket, const KnownStack* header, const Walk* walk)
{
   SizeT bytes = sizeof(KnownStack) + walk->n_words * sizeof(StackWord);
   if (known_bytes_used + bytes > KNOWN_STACKS_BYTES)
      site_lookup_forget_all();
   KnownStack* known = (KnownStack*)(known_memory + known_bytes_used);
   known_bytes_used += bytes;
   *known = *header;
   known->next = *bucket;
   known->n_words = walk->n_words;
   known->fp_mask = walk->used_first_fp ? ~(Addr)0 : 0;
   for (UInt i = 0; i < walk->n_words; i++)
      known->words[i] = walk->words[i];
   *bucket = known;
}

// Searches the bucket after its first entry, and moves what it finds to the front.
static Site* recall(KnownStack** bucket, const Heap* heap, const Callee* callee, const UnwindRegs* regs)
{
   KnownStack* previous = *bucket;
   for (UInt length = 1; previous && previous->next; previous = previous->next, length++) {
      KnownStack* known = previous->next;
      if (length == MAX_BUCKET_LENGTH) {
         previous->next = NULL;
         break;
      }
      if (known_stack_holds(known, heap, callee, *regs)) {
         previous->next = known->next;
         known->next = *bucket;
         *bucket = known;
         return known->site;
      }
   }
   return NULL;
}

Site* site_lookup_slowly(KnownStack** bucket, Heap* heap, const Callee* callee, const UnwindRegs* regs)
{
   Site* site = recall(bucket, heap, callee, regs);
   if (!site) {
      const Walk* walk = unwind_walk(*regs, depth);
      site = site_of_walk(heap, callee, walk);
      if (walk->is_repeatable)
         remember(
            bucket, &(KnownStack){NULL, regs->ip, regs->sp, callee, heap, regs->fp, .site = site}, walk);
   }
   return site;
}

Site* site_of_stack_checked(Heap* heap, const Callee* callee, UnwindRegs regs)
{
   Site* site = site_of_stack(heap, callee, regs);
   if (UNLIKELY(options.check_unwind)) {
      const Walk* walk = unwind_walk(regs, depth);
      unwind_check(regs, walk->ips, walk->n_ips);
      tl_assert2(site == site_of_walk(heap, callee, walk), "a remembered stack differs from a fresh walk");
   }
   return site;
}
