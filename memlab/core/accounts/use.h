// SPDX-License-Identifier: GPL-2.0-or-later
// The accounts of memory that nobody uses. Only a host that sees every access can keep them.

#pragma once

#include "core/accounts/block_table.h"

// Bytes of some blocks. Those that are untouched are unread too.
typedef struct {
   ULong unread;
   ULong untouched; // neither read nor written
   ULong stale;     // neither, within the window. Blocks that were allocated within it have none
   ULong idle;      // the stale bytes of blocks of which at most the links were used. Only holders have this
} Unused;

typedef enum { WINDOW_NONE, WINDOW_OF_TIME, WINDOW_SINCE_CHECKPOINT } WindowKind;

// The stretch of time, up to now, that stale bytes went unused for. Without one they are not known.
typedef struct {
   WindowKind kind;
   ULong ms;
} Window;

typedef struct {
   Unused live;
   Unused freed; // as they were when they were freed, with no stale bytes
} SiteUse;

typedef struct UseAccounts {
   VECTOR(SiteUse) by_site; // by id
   Window window;
   void (*update_window)(void);
   void (*update_sites)(void);                // the window too
   Unused (*judge)(Addr start, SizeT length); // a live block, by the window as it was last updated
   // Lists the words of a block that were touched within the window. Gives how many it has listed.
   UInt (*list_used_words)(Addr start, SizeT length, Addr* words, UInt capacity);
} UseAccounts;

ALWAYS_INLINE void unused_add(Unused* sum, Unused more)
{
   sum->unread += more.unread;
   sum->untouched += more.untouched;
   sum->stale += more.stale;
   sum->idle += more.idle;
}

// Whether its blocks are handed out whole, and are memory that the CPU reads.
ALWAYS_INLINE Bool use_is_tracked_in(const Ledger* accounts, const Heap* heap)
{
   return accounts->use &&
      (heap == &accounts->ignored_heap ||
         (heap->table ? heap->table->kind == TABLE_OF_POINTERS
                      : heap == &accounts->main_heap && !accounts->settings.counts_pages));
}

static inline SiteUse use_of_site(const UseAccounts* use, const Site* site)
{
   return site->id < use->by_site.count ? use->by_site.items[site->id] : (SiteUse){{0}};
}

// The stale bytes of its live blocks, and the other two figures for all that it ever allocated.
static inline Unused use_total_of_site(const UseAccounts* use, const Site* site)
{
   SiteUse parts = use_of_site(use, site);
   unused_add(&parts.live, parts.freed);
   return parts.live;
}
