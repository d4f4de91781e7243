// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps sites right, and their names known, while libraries are unloaded and loaded again.
//
// A program may load and unload its plugins thousands of times. Whenever the same file comes back at the same
// address, its sites go on, whatever was there in between. Valgrind is asked to keep its debug information
// only when a new site needs that, because every copy that it keeps takes memory.

#include "capture/unloading.h"

#include "capture/objects.h"
#include "capture/site_lookup.h"
#include "platform/internals_archive.h"
#include "symbols/contexts.h"
#include "symbols/symbols.h"

#include "pub_tool_aspacemgr.h"
#include "pub_tool_libcfile.h"
#include "pub_tool_options.h"

typedef struct {
   const DebugInfo* object;
   UInt epoch;
   SizeT first_site; // the number of sites when it was loaded
   Bool is_first_load;
} Load;

// A tenant is one file at one address. All that are the first at their addresses share this number.
enum { FIRST_TENANT = 1 };

static Bool keeps_names;
static WordMap loads_by_text; // by the start of the object's code
static PairMap tenants;       // by address and file, to the tenant's number
static RangeMap former_code;  // wherever an object has been unloaded
static RangeMap later_code;   // loaded code that is not the first at its address, to its tenant's number

static ULong identity_of(const DebugInfo* object)
{
   static ULong n_unknown;
   struct vg_stat file;
   if (!keeps_names || sr_isError(VG_(stat)(VG_(DebugInfo_get_filename)(object), &file)))
      return ++n_unknown;
   ULong parts[] = {file.dev, file.ino, file.size, file.ctime, file.ctime_nsec};
   ULong hash = 0;
   for (UInt i = 0; i < COUNT_OF(parts); i++)
      hash = hash_step(hash, parts[i]);
   return hash;
}

static void on_loaded(const DebugInfo* object)
{
   static UWord last_tenant = FIRST_TENANT;
   const NSegment* segment = VG_(am_find_nsegment)(VG_(DebugInfo_get_text_avma)(object));
   Range code = {segment->start, segment->end + 1};
   UWord* tenant = pair_map_slot(&tenants, VG_(DebugInfo_get_text_avma)(object), identity_of(object));
   Load* load = VG_(malloc)("memlab.load", sizeof(Load));
   *load = (Load){object, VG_(current_DiEpoch)().n, ledger.sites.count, *tenant == 0};
   *word_map_slot(&loads_by_text, code.start) = (UWord)load;
   if (load->is_first_load)
      *tenant = range_map_overlaps(&former_code, code.start, code.end) ? ++last_tenant : FIRST_TENANT;
   if (*tenant != FIRST_TENANT)
      range_map_set(&later_code, code.start, code.end, *tenant);
   symbols_note_loaded(object);
   archive_collect();
}

ULong unloading_tenants_of(const Addr* ips, UInt n_ips)
{
   ULong hash = 0;
   for (UInt i = 0; i < n_ips && later_code.count > 0; i++) {
      const Range* code = range_map_find(&later_code, ips[i]);
      if (code)
         hash = hash_step(hash_step(hash, i), code->value);
   }
   return hash;
}

// Valgrind can name these frames later only through a context made before their library goes.
static Bool pin_new_sites(SizeT first_site, Addr start, Addr end)
{
   Bool found_any = False;
   for (SizeT id = first_site; id < ledger.sites.count; id++) {
      if (site_has_frame_in(ledger.sites.items[id], start, end)) {
         site_context(ledger.sites.items[id]);
         found_any = True;
      }
   }
   return found_any;
}

static void on_unloaded(Addr start, Addr end)
{
   static ULong last_kept_at = ~0ULL;
   Load* found = (Load*)word_map_get(&loads_by_text, start);
   Load load = found ? *found : (Load){.is_first_load = True};
   VG_(free)(found);
   word_map_remove(&loads_by_text, start);

   // One system call may unmap several objects, and Valgrind reads this flag once for them all.
   if (pin_new_sites(load.first_site, start, end) || load.is_first_load)
      last_kept_at = ledger.clock.instructions;
   VG_(clo_keep_debuginfo) = keeps_names && last_kept_at == ledger.clock.instructions;

   if (load.object)
      archive_note_unloaded(load.object, load.epoch);
   range_map_add(&former_code, start, end);
   range_map_cut(&later_code, start, end, NULL, NULL);
   site_lookup_forget_all();
   unwind_forget_code(start, end);
}

void unloading_start(void)
{
   keeps_names = VG_(clo_keep_debuginfo);
   objects_subscribe(on_loaded, on_unloaded);
}
