// SPDX-License-Identifier: GPL-2.0-or-later
// Resident memory and page faults, in the profile and in the log.

#include "residency/report.h"

#include "core/support/plural.h"
#include "output/reports.h"
#include "symbols/contexts.h"

#include "pub_tool_vki.h"

enum { STACKS_IN_LOG = 3 };

// The log leaves out a stack that accounts for less than this part of the whole.
enum { NOTABLE_PART = 50 };

static const HChar* const labels[N_RSS_PARTS] = {
   [RSS_LIVE] = "live blocks",
   [RSS_ALLOCATOR] = "held by allocator",
   [RSS_MAPPINGS] = "other mappings",
   [RSS_STACKS] = "stacks",
   [RSS_FILES] = "files",
};

void report_write_rss(Json* json, const Rss* rss)
{
   json_open(json, "rss", '{');
   profile_write_rss_fields(json, rss);
   json_close(json, '}');
}

static void print_stack(Site* site)
{
   site_context_print(site);
   VG_(umsg)("\n");
}

void report_print_rss(const Rss* rss)
{
   VG_(umsg)("RESIDENT MEMORY: %'llu bytes at exit, without Valgrind's\n", rss->total);
   for (RssPart part = 0; part < N_RSS_PARTS; part++) {
      VG_(umsg)("%20s: %'llu bytes", labels[part], rss->parts[part]);
      if (part == RSS_ALLOCATOR && rss->pinned > 0)
         VG_(umsg)(", of which %'llu are pinned", rss->pinned);
      VG_(umsg)("\n");
   }
   VG_(umsg)("\n");
   for (SizeT i = 0; i < MIN_OF(rss->pinning.count, STACKS_IN_LOG); i++) {
      const Pinning* pinning = &rss->pinning.items[i];
      if (pinning->pinned < rss->total / NOTABLE_PART)
         break;
      VG_(umsg)("%'llu bytes in %'llu block%s pin %'llu unused bytes in %'llu page%s\n",
         pinning->site->live.bytes, COUNTED(pinning->site->live.blocks), pinning->pinned,
         COUNTED(pinning->pages));
      print_stack(pinning->site);
   }
}

static Int compare_faults(const void* left, const void* right)
{
   const Site* a = *(Site* const*)left;
   const Site* b = *(Site* const*)right;
   return a->allocated.blocks != b->allocated.blocks ? COMPARE(b->allocated.blocks, a->allocated.blocks)
                                                     : COMPARE(a->id, b->id);
}

void report_print_faults(const Heap* heap)
{
   SiteList sites = {0};
   ULong total = 0;
   vector_for_each (site, &heap->sites) {
      if (!(*site)->is_inherited) {
         vector_push(&sites, *site);
         total += (*site)->allocated.blocks;
      }
   }
   vector_sort(&sites, compare_faults);
   VG_(umsg)("PAGE FAULTS: %'llu page%s touched, by %'llu stack%s\n\n", COUNTED(total), COUNTED(sites.count));
   for (SizeT i = 0; i < MIN_OF(sites.count, STACKS_IN_LOG); i++) {
      const Amount* touched = &sites.items[i]->allocated;
      if (touched->blocks < total / NOTABLE_PART)
         break;
      VG_(umsg)("%'llu bytes in %'llu page%s were first touched\n", touched->bytes, COUNTED(touched->blocks));
      print_stack(sites.items[i]);
   }
   vector_free(&sites);
}
