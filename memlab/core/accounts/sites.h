// SPDX-License-Identifier: GPL-2.0-or-later
// Allocation sites: each distinct stack that allocated, with its running totals.

#pragma once

#include "core/support/vector.h"

// Valgrind's limit for --num-callers.
enum { MAX_STACK_DEPTH = 500 };

// A block must be released by a function of the family that allocated it.
typedef enum { FAMILY_ANY, FAMILY_MALLOC, FAMILY_NEW, FAMILY_NEW_ARRAY, FAMILY_CUSTOM, FAMILY_POOL } Family;

// The function that a stack called, as reports name it.
typedef struct {
   const HChar* name;
   Family family;
   Addr frames[3]; // code addresses that resolve to that name, innermost first. Unused ones are 0
} Callee;

typedef struct {
   ULong bytes;
   ULong blocks;
} Amount;

typedef struct Site {
   // What every allocation and free touches comes first.
   struct Heap* heap;
   Amount live;
   ULong stamp; // the heap's stamp when `at_peak` was last brought up to date
   ULong last_change;
   double block_time; // the sum of its blocks' lifetimes in instructions, up to `last_change`
   ULong temporary;
   Amount allocated;
   SizeT min_size, max_size;
   UInt id;
   UChar family; // Family

   Bool is_truncated;
   Bool is_inherited; // from the parent, through fork
   Bool is_ignored;   // by --ignore-fn, so its blocks go to `ignored_twin`
   // Nobody saw its blocks being allocated. Its frames only describe them, and their sizes may be rounded up.
   Bool is_unrecorded;
   Amount at_peak;
   ULong bytes_at_massif_peak;
   ULong reallocs, realloc_copied;
   Amount at_own_peak; // at the peak of a forked child's own blocks
   Amount freed_here;  // by this stack, under --xtree-memory=full

   const Callee* callee;
   ULong tenants; // the host's number for the set of files that the addresses are in
   UInt epoch;    // when it was made. The host needs that to name addresses in unloaded libraries
   UInt hash;
   struct Site* same_bucket;
   struct Site* ignored_twin; // the same stack in the heap of ignored blocks
   void* host_data;
   UInt place_in_profile; // its index among its heap's stacks plus 1, while a profile is being written
   UInt n_ips;
   Addr ips[]; // innermost first
} Site;

typedef VECTOR(Site*) SiteList;

// A hash table of the sites that new blocks may join.
typedef struct {
   Site** first;
   SizeT n_buckets, n_sites;
} SiteBuckets;

struct Ledger;

typedef struct {
   struct Heap* heap;
   const Callee* callee;
   const Addr* ips;
   UInt n_ips;
   Bool is_truncated;
   UInt epoch;
   ULong tenants;
} SiteKey;

// Finds or makes the site. `is_new` tells which.
Site* sites_intern(struct Ledger* ledger, const SiteKey* key, Bool* is_new);

Bool site_has_frame_in(const Site* site, Addr start, Addr end);

// In a forked child: marks all sites as inherited, so that the child's own blocks get new ones.
void sites_inherit_all(struct Ledger* ledger);
