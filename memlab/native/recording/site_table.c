// SPDX-License-Identifier: GPL-2.0-or-later
// The stacks that have allocated. A table that is outgrown stays as it is, so that readers need no lock.

#include "native/recording/site_table.h"

#include "native/recording/callees.h"
#include "native/recording/store.h"
#include "native/stacks/objects.h"

enum { FIRST_CAPACITY = 2048 };

typedef struct {
   UInt capacity, count;
   const SiteRecord* slots[];
} Table;

static struct {
   Table* table; // NULL before the first site
   SiteIndex* by_number;
   UInt count;
   SiteIndex* objects; // their records
   UInt n_objects, objects_epoch;
} sites;

Bool site_table_start(void)
{
   memset(&sites, 0, sizeof sites);
   sites.by_number = private_take(sizeof(SiteIndex));
   sites.objects = private_take(sizeof(SiteIndex));
   return sites.by_number && sites.objects;
}

const SiteRecord* site_table_get(UInt number)
{
   return site_index_get(sites.by_number, number);
}

UInt site_table_count(void)
{
   return __atomic_load_n(&sites.count, __ATOMIC_ACQUIRE);
}

static Bool add_object(UInt number, const LoadedObject* object)
{
   SizeT path_bytes = strlen(object->path) + 1;
   SizeT id_bytes = strlen(object->build_id) + 1;
   void** slot = site_index_slot(sites.objects, number);
   ObjectRecord* record =
      slot ? store_take((Record){RECORD_OBJECT}, sizeof *record + path_bytes + id_bytes) : NULL;
   if (!record)
      return False;
   *record = (ObjectRecord){record->record, object->bias, object->code_start, object->code_end,
      object->first_epoch, object->last_epoch};
   memcpy(record->texts, object->path, path_bytes);
   memcpy(record->texts + path_bytes, object->build_id, id_bytes);
   store_commit();
   *slot = record;
   return True;
}

void site_table_note_objects(void)
{
   UInt epoch = __atomic_load_n(&objects_epoch, __ATOMIC_ACQUIRE);
   UInt count = MIN_OF(objects_count(), MAX_SITES);
   Bool has_all = True;
   for (UInt i = epoch == sites.objects_epoch ? sites.n_objects : 0; i < count; i++) {
      const LoadedObject* object = objects_get(i);
      ObjectRecord* record = site_index_get(sites.objects, i);
      if (record)
         record->last_epoch = object->last_epoch;
      else if (!object || !add_object(i, object))
         has_all = False;
   }
   sites.objects_epoch = epoch;
   if (has_all)
      sites.n_objects = count;
}

static Bool is_same(const SiteRecord* site, const SiteRecord* key, const Addr* ips)
{
   return site->hash == key->hash && site->callee == key->callee && site->n_ips == key->n_ips &&
      site->record.flags == key->record.flags && site->tenants == key->tenants &&
      memcmp(site->ips, ips, key->n_ips * sizeof(Addr)) == 0;
}

static const SiteRecord* find(const SiteRecord* key, const Addr* ips)
{
   const Table* table = __atomic_load_n(&sites.table, __ATOMIC_ACQUIRE);
   for (UInt at = key->hash; table; at++) {
      const SiteRecord* site = __atomic_load_n(&table->slots[at & (table->capacity - 1)], __ATOMIC_ACQUIRE);
      if (!site || is_same(site, key, ips))
         return site;
   }
   return NULL;
}

static void list(Table* table, const SiteRecord* site)
{
   UInt at = site->hash;
   while (table->slots[at & (table->capacity - 1)])
      at++;
   __atomic_store_n(&table->slots[at & (table->capacity - 1)], site, __ATOMIC_RELEASE);
   table->count++;
}

static Bool make_room(void)
{
   const Table* old = sites.table;
   if (old && old->count < old->capacity / 2)
      return True;
   UInt capacity = old ? old->capacity * 4 : FIRST_CAPACITY;
   Table* table = private_take(sizeof(Table) + capacity * sizeof(SiteRecord*));
   if (!table)
      return False;
   table->capacity = capacity;
   for (UInt i = 0; old && i < old->capacity; i++)
      if (old->slots[i])
         list(table, old->slots[i]);
   __atomic_store_n(&sites.table, table, __ATOMIC_RELEASE);
   return True;
}

static const SiteRecord* add(SiteRecord* key, const Addr* ips)
{
   if (sites.count == MAX_SITES) {
      recorder.gap = "the program has more stacks than memlab can record; try a lower --depth";
      return NULL;
   }
   site_table_note_objects();
   key->record.number = sites.count;
   void** slot = make_room() ? site_index_slot(sites.by_number, sites.count) : NULL;
   SiteRecord* site = slot ? store_take(key->record, sizeof *site + key->n_ips * sizeof(Addr)) : NULL;
   if (!site)
      return NULL;
   key->record = site->record;
   *site = *key;
   memcpy(site->ips, ips, key->n_ips * sizeof(Addr));
   *slot = site;
   __atomic_store_n(&sites.count, sites.count + 1, __ATOMIC_RELEASE);
   store_commit();
   list(sites.table, site);
   return site;
}

const SiteRecord* site_table_intern(const Callee* callee, UInt flags, const Stack* stack)
{
   SiteRecord key = {{RECORD_SITE, flags | (stack->is_truncated ? SITE_IS_TRUNCATED : 0)},
      .tenants = stack->tenants, .epoch = stack->epoch, .callee = callee_number(callee),
      .n_ips = stack->n_ips};
   ULong hash = hash_step(key.tenants, key.callee);
   for (UInt i = 0; i < stack->n_ips; i++)
      hash = hash_step(hash, stack->ips[i]);
   key.hash = hash_word(hash);
   const SiteRecord* site = find(&key, stack->ips);
   if (site)
      return site;
   recording_lock();
   site = find(&key, stack->ips);
   if (!site)
      site = add(&key, stack->ips);
   recording_unlock();
   return site;
}

void site_table_inherit(void)
{
   recorder.header->n_inherited_sites = sites.count;
   sites.table = NULL;
}
