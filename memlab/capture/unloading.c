// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps sites right, and their names known, while libraries are unloaded and loaded again.
//
// A program may load and unload a plugin thousands of times. If the same file comes back at the same address,
// its sites go on. The core is asked to keep its debug information only when a new site needs that, because
// every copy that it keeps takes memory and slows all its look-ups.

#include "capture/unloading.h"

#include "analysis/contexts.h"
#include "analysis/symbols.h"
#include "capture/objects.h"
#include "capture/site_lookup.h"

#include "pub_tool_aspacemgr.h"
#include "pub_tool_libcfile.h"
#include "pub_tool_options.h"

typedef struct {
   UWord identity;   // of the file and its address; 0 if unknown
   SizeT first_site; // the number of sites when it was loaded
   Bool is_first_load;
} Load;

static Bool keeps_names;
static WordMap loads_by_text; // by the start of the object's code
static RangeMap departed;     // code that has gone, to its identity

static UWord identity_of(const DebugInfo* object)
{
   struct vg_stat file;
   if (!keeps_names || sr_isError(VG_(stat)(VG_(DebugInfo_get_filename)(object), &file)))
      return 0;
   ULong parts[] = {file.dev, file.ino, file.size, file.ctime, file.ctime_nsec};
   ULong hash = VG_(DebugInfo_get_text_avma)(object);
   for (UInt i = 0; i < COUNT_OF(parts); i++)
      hash = hash_step(hash, parts[i]);
   return (UWord)(hash ^ hash >> 32) | 1;
}

static void retire(const Range* code, void* context)
{
   sites_retire_range(code->start, code->end);
   site_lookup_forget_all();
}

static void on_loaded(const DebugInfo* object)
{
   const NSegment* code = VG_(am_find_nsegment)(VG_(DebugInfo_get_text_avma)(object));
   const Range* before = range_map_find(&departed, code->start);
   Load* load = VG_(malloc)("memlab.load", sizeof(Load));
   *load = (Load){identity_of(object), all_sites.count};
   load->is_first_load = !before || !load->identity || before->value != load->identity;
   range_map_cut(&departed, code->start, code->end + 1, load->is_first_load ? retire : NULL, NULL);
   *word_map_slot(&loads_by_text, code->start) = (UWord)load;
}

// The core can name these frames later only through a context made before their library goes.
static Bool pin_new_sites(SizeT first_site, Addr start, Addr end)
{
   Bool found_any = False;
   for (SizeT id = first_site; id < all_sites.count; id++) {
      if (site_has_frame_in(all_sites.items[id], start, end)) {
         site_context(all_sites.items[id]);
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

   // One system call may unmap several objects, and the core reads this flag once for them all.
   if (pin_new_sites(load.first_site, start, end) || load.is_first_load)
      last_kept_at = clock_now.instructions;
   VG_(clo_keep_debuginfo) = keeps_names && last_kept_at == clock_now.instructions;

   range_map_set(&departed, start, end, load.identity);
   site_lookup_forget_all();
   unwind_forget_code(start, end);
   symbols_note_unloaded(start, end);
}

void unloading_start(void)
{
   keeps_names = VG_(clo_keep_debuginfo);
   objects_subscribe(on_loaded, on_unloaded);
}
