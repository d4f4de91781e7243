// SPDX-License-Identifier: GPL-2.0-or-later
// The table of allocation sites.

#include "core/accounts/sites.h"

#include "core/accounts/ledger.h"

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

static void list_site(SiteBuckets* buckets, Site* site)
{
   Site** bucket = &buckets->first[site->hash & (buckets->n_buckets - 1)];
   site->same_bucket = *bucket;
   *bucket = site;
}

static void grow(SiteBuckets* buckets)
{
   Site** old = buckets->first;
   SizeT n_old = buckets->n_buckets;
   buckets->n_buckets = n_old ? n_old * 4 : 1024;
   buckets->first = host_alloc(buckets->n_buckets * sizeof(Site*));
   for (SizeT i = 0; i < n_old; i++) {
      for (Site *site = old[i], *next; site; site = next) {
         next = site->same_bucket;
         list_site(buckets, site);
      }
   }
   host_free(old);
}

static Site* new_site(Ledger* ledger, const SiteKey* key, UInt hash)
{
   Site* site = host_alloc_forever(sizeof(Site) + key->n_ips * sizeof(Addr));
   *site = (Site){.heap = key->heap,
      .stamp = key->heap->stamp,
      .min_size = ~(SizeT)0,
      .id = ledger->sites.count,
      .family = key->callee->family,
      .is_truncated = key->is_truncated,
      .callee = key->callee,
      .tenants = key->tenants,
      .epoch = key->epoch,
      .hash = hash,
      .n_ips = key->n_ips};
   for (UInt i = 0; i < key->n_ips; i++)
      site->ips[i] = key->ips[i];
   vector_push(&ledger->sites, site);
   vector_push(&key->heap->sites, site);
   return site;
}

Site* sites_intern(Ledger* ledger, const SiteKey* key, Bool* is_new)
{
   SiteBuckets* buckets = &ledger->site_buckets;
   if (buckets->n_sites >= buckets->n_buckets)
      grow(buckets);
   UInt hash = hash_key(key);
   Site* site = buckets->first[hash & (buckets->n_buckets - 1)];
   while (site && !matches(site, key, hash))
      site = site->same_bucket;
   *is_new = !site;
   if (!site) {
      site = new_site(ledger, key, hash);
      list_site(buckets, site);
      buckets->n_sites++;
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

void sites_inherit_all(Ledger* ledger)
{
   vector_for_each (site, &ledger->sites)
      (*site)->is_inherited = True;
   host_free(ledger->site_buckets.first);
   ledger->site_buckets = (SiteBuckets){0};
}
