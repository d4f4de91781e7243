// SPDX-License-Identifier: GPL-2.0-or-later
// The table of allocation sites.

#include "core/accounts/sites.h"

#include "core/accounts/heap.h"
#include "core/support/word_map.h"

SiteList all_sites;

static Site** buckets;
static SizeT n_buckets;
static SizeT n_listed;

static UInt hash_key(const SiteKey* key)
{
   ULong hash = hash_step(key->tenants, (Addr)key->callee);
   for (UInt i = 0; i < key->n_ips; i++)
      hash = hash_step(hash, key->ips[i]);
   return hash_word(hash);
}

static Bool matches(const Site* site, const SiteKey* key, UInt hash)
{
   if (site->hash != hash || site->callee != key->callee || site->heap != key->heap ||
      site->n_ips != key->n_ips || site->tenants != key->tenants)
      return False;
   for (UInt i = 0; i < key->n_ips; i++)
      if (site->ips[i] != key->ips[i])
         return False;
   return True;
}

static void list_site(Site* site)
{
   Site** bucket = &buckets[site->hash & (n_buckets - 1)];
   site->same_bucket = *bucket;
   *bucket = site;
}

static void grow(void)
{
   Site** old = buckets;
   SizeT n_old = n_buckets;
   n_buckets = n_old ? n_old * 4 : 1024;
   buckets = VG_(calloc)("memlab.sites", n_buckets, sizeof(Site*));
   for (SizeT i = 0; i < n_old; i++) {
      for (Site *site = old[i], *next; site; site = next) {
         next = site->same_bucket;
         list_site(site);
      }
   }
   if (old)
      VG_(free)(old);
}

static Site* new_site(const SiteKey* key, UInt hash)
{
   Site* site = VG_(perm_malloc)(sizeof(Site) + key->n_ips * sizeof(Addr), sizeof(ULong));
   *site = (Site){.heap = key->heap,
      .stamp = key->heap->stamp,
      .min_size = ~(SizeT)0,
      .id = all_sites.count,
      .family = key->callee->family,
      .is_truncated = key->is_truncated,
      .callee = key->callee,
      .tenants = key->tenants,
      .epoch = key->epoch,
      .hash = hash,
      .n_ips = key->n_ips};
   for (UInt i = 0; i < key->n_ips; i++)
      site->ips[i] = key->ips[i];
   vector_push(&all_sites, site);
   vector_push(&key->heap->sites, site);
   return site;
}

Site* sites_intern(const SiteKey* key, Bool* is_new)
{
   if (n_listed >= n_buckets)
      grow();
   UInt hash = hash_key(key);
   Site* site = buckets[hash & (n_buckets - 1)];
   while (site && !matches(site, key, hash))
      site = site->same_bucket;
   *is_new = !site;
   if (!site) {
      site = new_site(key, hash);
      list_site(site);
      n_listed++;
   }
   return site;
}

Bool site_has_frame_in(const Site* site, Addr start, Addr end)
{
   for (UInt i = 0; i < site->n_ips; i++)
      if (site->ips[i] >= start && site->ips[i] < end)
         return True;
   return False;
}

void sites_inherit_all(void)
{
   vector_for_each (site, &all_sites)
      (*site)->is_inherited = True;
   if (buckets)
      VG_(free)(buckets);
   buckets = NULL;
   n_buckets = n_listed = 0;
}
