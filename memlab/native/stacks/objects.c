// SPDX-License-Identifier: GPL-2.0-or-later
// The executable and the libraries that stacks have led through.
//
// A signal handler may add an entry, so the memory is static. Only the pages that are used cost anything.

#include "native/stacks/objects.h"

#include "core/support/word_map.h"
#include "native/stacks/loader.h"
#include "native/stacks/object_table.h"
#include "native/stacks/own_memory.h"
#include "native/stacks/rule_cache.h"

enum {
   MAX_ENTRIES = sizeof(Addr) == 8 ? 1 << 16 : 1 << 13,
   TEXT_BYTES = 64 * MAX_ENTRIES,
   MAX_RETURNS =
      MAX_ENTRIES / 2, // up to here, a file that returns to its place after another is entered anew
   N_PATH_BUFFERS = 32,
};

typedef struct {
   LoadedObject object;
   UnwindTables tables;
   const struct link_map* record;
   ULong tenant; // 0 for the first file at its addresses
   Bool is_complete;
} Entry;

UInt objects_epoch;
Addr objects_loader_start, objects_loader_size;
Addr objects_own_start, objects_own_size;

static Entry entries[MAX_ENTRIES];
static UInt n_entries;
static Bool has_later_tenants;

static HChar texts[TEXT_BYTES];
static UInt texts_used;

// A path is too long for the stack of a signal handler or a coroutine.
static struct {
   HChar path[PATH_BYTES], build_id[BUILD_ID_BYTES];
   Bool is_taken;
} buffers[N_PATH_BUFFERS];

UInt objects_count(void)
{
   return MIN_OF(__atomic_load_n(&n_entries, __ATOMIC_ACQUIRE), (UInt)MAX_ENTRIES);
}

static Entry* entry_at(UInt number)
{
   return __atomic_load_n(&entries[number].is_complete, __ATOMIC_ACQUIRE) ? &entries[number] : NULL;
}

const LoadedObject* objects_get(UInt number)
{
   return entry_at(number) ? &entries[number].object : NULL;
}

static Entry* loaded_entry_at(UInt number)
{
   Entry* entry = entry_at(number);
   return entry && __atomic_load_n(&entry->object.last_epoch, __ATOMIC_ACQUIRE) == OBJECT_STILL_LOADED ? entry
                                                                                                       : NULL;
}

static const Entry* find_loaded(Addr address)
{
   for (UInt i = 0, count = objects_count(); i < count; i++)
      if (address >= entries[i].object.code_start && address < entries[i].object.code_end &&
         loaded_entry_at(i))
         return &entries[i];
   return NULL;
}

static const HChar* keep_text(const HChar* text)
{
   UInt size = strlen(text) + 1;
   if (__atomic_load_n(&texts_used, __ATOMIC_RELAXED) > TEXT_BYTES)
      return "";
   UInt start = __atomic_fetch_add(&texts_used, size, __ATOMIC_RELAXED);
   return start + size <= TEXT_BYTES ? memcpy(&texts[start], text, size) : "";
}

static Bool is_same_file(const LoadedObject* a, const LoadedObject* b)
{
   return a->bias == b->bias && a->code_end == b->code_end && text_equals(a->path, b->path) &&
      text_equals(a->build_id, b->build_id);
}

static Bool overlaps(const LoadedObject* a, const LoadedObject* b)
{
   return a->code_start < b->code_end && b->code_start < a->code_end;
}

// Gives the latest entry of the same file at the same place, or NULL.
static Entry* find_earlier(const LoadedObject* object, Bool* was_displaced)
{
   Entry* same = NULL;
   UInt others_end = 0; // the epoch after the last in which another file was there
   for (UInt i = 0, count = objects_count(); i < count; i++) {
      Entry* entry = entry_at(i);
      if (!entry || !overlaps(&entry->object, object))
         continue;
      if (is_same_file(&entry->object, object))
         same = entry;
      else
         others_end = MAX_OF(others_end, MIN_OF(entry->object.last_epoch, object->first_epoch) + 1);
   }
   *was_displaced = others_end > (same ? same->object.first_epoch : 0);
   return same;
}

static void enter_named(const LoaderObject* found, const HChar* path, const HChar* build_id)
{
   LoadedObject object = {path, build_id, found->headers.bias, found->tables.code_start,
      found->tables.code_end, __atomic_load_n(&objects_epoch, __ATOMIC_ACQUIRE), OBJECT_STILL_LOADED};
   Bool was_displaced;
   Entry* earlier = find_earlier(&object, &was_displaced);
   if (earlier && (!was_displaced || objects_count() >= MAX_RETURNS)) {
      earlier->record = found->record;
      earlier->tables = found->tables;
      __atomic_store_n(&earlier->object.last_epoch, OBJECT_STILL_LOADED, __ATOMIC_RELEASE);
      return;
   }
   if (objects_count() == MAX_ENTRIES)
      return;
   UInt number = __atomic_fetch_add(&n_entries, 1, __ATOMIC_ACQ_REL);
   if (number >= MAX_ENTRIES)
      return;
   object.path = earlier ? earlier->object.path : keep_text(path);
   object.build_id = earlier ? earlier->object.build_id : keep_text(build_id);
   entries[number] = (Entry){object, found->tables, found->record};
   if (earlier) {
      entries[number].tenant = earlier->tenant;
   } else if (was_displaced) {
      entries[number].tenant = number;
      __atomic_store_n(&has_later_tenants, True, __ATOMIC_RELAXED);
   }
   __atomic_store_n(&entries[number].is_complete, True, __ATOMIC_RELEASE);
}

static void enter(const LoaderObject* found)
{
   UInt i = 0;
   while (__atomic_exchange_n(&buffers[i].is_taken, True, __ATOMIC_ACQUIRE))
      i = (i + 1) % N_PATH_BUFFERS;
   loader_path(found, buffers[i].path);
   loader_build_id(found, buffers[i].build_id);
   enter_named(found, buffers[i].path, buffers[i].build_id);
   __atomic_store_n(&buffers[i].is_taken, False, __ATOMIC_RELEASE);
}

Bool objects_find_tables(Unwinder* unwinder, Addr address, UnwindTables* tables)
{
   const Entry* entry = find_loaded(address);
   if (!entry) {
      LoaderObject found;
      if (!loader_find(&unwinder->memory, address, &found))
         return False;
      enter(&found);
      entry = find_loaded(address);
   }
   // Without an entry, nothing would drop the object's cached rules when it is unloaded.
   if (entry)
      *tables = entry->tables;
   return entry != NULL;
}

ULong objects_tenants_of(const Addr* ips, UInt n_ips)
{
   ULong tenants = 0;
   if (!__atomic_load_n(&has_later_tenants, __ATOMIC_RELAXED))
      return 0;
   const Entry* entry = NULL;
   for (UInt i = 0; i < n_ips; i++) {
      if (!entry || ips[i] < entry->object.code_start || ips[i] >= entry->object.code_end)
         entry = find_loaded(ips[i]);
      if (entry && entry->tenant)
         tenants = hash_step(tenants, entry->tenant << 32 | i);
   }
   return tenants;
}

static void note_unloading(Entry* entry)
{
   rule_cache_forget(entry->object.code_start, entry->object.code_end);
   __atomic_store_n(&entry->object.last_epoch, objects_epoch, __ATOMIC_RELEASE);
   __atomic_fetch_add(&objects_epoch, 1, __ATOMIC_RELEASE);
}

void objects_loader_frees(const void* block)
{
   for (UInt i = 0, count = objects_count(); i < count; i++)
      if (entries[i].record == block && loaded_entry_at(i))
         note_unloading(&entries[i]);
}

void objects_check_all(void)
{
   OwnMemory memory;
   own_memory_open(&memory, 0, 0);
   for (UInt i = 0, count = objects_count(); i < count; i++)
      if (loaded_entry_at(i) &&
         !loader_has(&memory.unwinder.memory, entries[i].record, entries[i].object.bias))
         note_unloading(&entries[i]);
}

static void find_code(Addr address, Addr* start, Addr* size)
{
   const Entry* entry = find_loaded(address);
   *start = entry ? entry->object.code_start : 0;
   *size = entry ? entry->object.code_end - *start : 0;
}

// The first objects are entered now, before the program can leave /proc behind or forbid the call that reads
// a path.
void objects_start(void)
{
   OwnMemory memory;
   own_memory_open(&memory, 0, 0);
   loader_start();
   if (objects_count() > 0)
      objects_check_all();
   else
      loader_visit(&memory.unwinder.memory, enter);
   find_code(_r_debug.r_brk, &objects_loader_start, &objects_loader_size);
   find_code((Addr)objects_start, &objects_own_start, &objects_own_size);
}
