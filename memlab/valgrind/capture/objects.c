// SPDX-License-Identifier: GPL-2.0-or-later
// The executables and libraries that the program has loaded.

#include "capture/objects.h"

#include "core/support/vector.h"
#include "platform/internals.h"
#include "platform/range_map.h"

#include "pub_tool_aspacemgr.h"
#include "pub_tool_options.h"
#include "pub_tool_seqmatch.h"

typedef struct {
   void (*on_loaded)(const DebugInfo* object);
   void (*on_unloaded)(Addr start, Addr end);
} Subscriber;

static VECTOR(Subscriber) subscribers;
static RangeMap loaded_code; // to the DebugInfo
static WordMap seen;         // Valgrind's list keeps unloaded objects too

void objects_for_each_function(const DebugInfo* object, SymbolVisitor visit, void* context)
{
   for (Int i = 0, count = VG_(DebugInfo_syms_howmany)(object); i < count; i++) {
      SymbolAddresses addresses;
      UInt size;
      FunctionSymbol symbol;
      const HChar** aliases;
      Bool is_text;
      Bool is_ifunc;
      VG_(DebugInfo_syms_getidx)(
         object, i, &addresses, &size, &symbol.name, &aliases, &is_text, &is_ifunc, &symbol.is_global);
      if (!is_text || is_ifunc)
         continue;
      symbol.start = addresses.main;
      symbol.size = size;
      for (; symbol.name; symbol.name = aliases ? *aliases++ : NULL)
         visit(&symbol, context);
   }
}

Bool object_is_named(const DebugInfo* object, const HChar* pattern)
{
   return VG_(string_match)(pattern, VG_(DebugInfo_get_soname)(object));
}

void objects_subscribe(void (*on_loaded)(const DebugInfo* object), void (*on_unloaded)(Addr start, Addr end))
{
   vector_push(&subscribers, (Subscriber){on_loaded, on_unloaded});
}

static void add_object(const DebugInfo* object)
{
   Addr start = VG_(DebugInfo_get_text_avma)(object);
   const NSegment* segment = VG_(am_find_nsegment)(start);
   // The tool's own file is in the list too.
   if (!segment || segment->kind != SkFileC)
      return;
   range_map_set(&loaded_code, segment->start, segment->end + 1, (UWord)object);
   // From Valgrind 3.22, only a look-up makes Valgrind read unwind tables and separate debug files.
   const HChar* name;
   VG_(get_fnname)(VG_(current_DiEpoch)(), start, &name);
   vector_for_each (subscriber, &subscribers)
      if (subscriber->on_loaded)
         subscriber->on_loaded(object);
}

void objects_look_for_new(void)
{
   // Looking up a symbol reorders Valgrind's list, so no subscriber runs during the walk.
   VECTOR(const DebugInfo*) fresh = {0};
   for (const DebugInfo* object = VG_(next_DebugInfo)(NULL); object; object = VG_(next_DebugInfo)(object)) {
      if (VG_(DebugInfo_get_text_size)(object) > 0 && !word_map_get(&seen, (UWord)object)) {
         *word_map_slot(&seen, (UWord)object) = True;
         vector_push(&fresh, object);
      }
   }
   vector_for_each (object, &fresh)
      add_object(*object);
   vector_free(&fresh);
}

void objects_note_unmapped(Addr start, Addr end)
{
   for (const Range* next; (next = range_map_next(&loaded_code, start)) && next->start < end;) {
      Range code = *next;
      const DebugInfo* object = (const DebugInfo*)code.value;
      Addr text = VG_(DebugInfo_get_text_avma)(object);
      // The loader maps data over the tail of its first mapping. Valgrind too goes by the text section.
      if (end <= text || start >= text + VG_(DebugInfo_get_text_size)(object)) {
         range_map_cut(&loaded_code, start, MIN_OF(end, code.end), NULL, NULL);
         continue;
      }
      range_map_cut(&loaded_code, code.start, code.end, NULL, NULL);
      vector_for_each (subscriber, &subscribers)
         if (subscriber->on_unloaded)
            subscriber->on_unloaded(code.start, code.end);
      // A subscriber decides this for each object: see unloading.c.
      if (!VG_(clo_keep_debuginfo))
         word_map_remove(&seen, code.value);
   }
}
