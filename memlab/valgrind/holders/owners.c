// SPDX-License-Identifier: GPL-2.0-or-later
// Tells the core which variable, frame or mapping owns each root.

#include "holders/owners.h"

#include "holders/data_symbols.h"
#include "holders/local_storage.h"
#include "holders/thread_memory.h"
#include "platform/tls.h"
#include "search/search.h"
#include "symbols/binaries.h"

#include "pub_tool_aspacehl.h"
#include "pub_tool_aspacemgr.h"

static Variables variables;
static ThreadMemory threads;
static RangeMap object_memory;

static RootName name_in_object(const DebugInfo* object, Addr address, Addr* end)
{
   RootName name = {HOLDER_GLOBAL, .frame = NO_FRAME,
      .path = name_intern(VG_(DebugInfo_get_filename)(object)), .binary = binary_of(object)};
   name.symbol = data_symbols_find(object, address, &name.address);
   Addr same;
   if (!name.symbol) {
      name.kind = HOLDER_DATA;
      name.address = VG_(DebugInfo_get_text_bias)(object);
   } else if (data_symbols_find(object, address + VKI_PAGE_SIZE, &same) && same == name.address) {
      *end = address + VKI_PAGE_SIZE;
   }
   name.in_file = name.address - VG_(DebugInfo_get_text_bias)(object);
   name.variable = name.symbol ? variables_global(&variables, name.binary, name.in_file, False) : NULL;
   return name;
}

static RootName owner_at(const Owners* owners, Addr address, Addr* end)
{
   RootName name;
   Addr next = VG_PGROUNDUP(address + 1);
   if (thread_memory_owner(&threads, address, &name, &next))
      return name;

   const DebugInfo* object = data_symbols_object_at(address);
   if (object)
      return name_in_object(object, address, end);
   const NSegment* segment = VG_(am_find_nsegment)(address);
   const HChar* path = VG_(am_get_filename)(segment);
   *end = next;
   return (RootName){
      HOLDER_MAPPING, .frame = NO_FRAME, .address = segment->start, .path = path ? name_intern(path) : NULL};
}

static Bool owner_of_register(const Owners* owners, const Keeper* keeper, RootName* name)
{
   for (UInt i = 0; i < COUNT_OF(cpu_kept_registers); i++)
      if (VG_(strcasecmp)(keeper->register_name, cpu_kept_registers[i].name) == 0)
         return thread_memory_owner_of_register(&threads, keeper->thread, cpu_kept_registers[i].number, name);
   return False;
}

static const Binary* binary_at(const Owners* owners, Addr address)
{
   return binary_of(data_symbols_object_at(address));
}

static Bool is_in_object(const Owners* owners, Addr address)
{
   return range_map_find(&object_memory, address) != NULL;
}

static const HChar* variable_at(const Owners* owners, Addr address)
{
   const DebugInfo* object = data_symbols_object_at(address);
   Addr start;
   return object ? data_symbols_find(object, address, &start) : NULL;
}

static void list_object_memory(Owners* owners)
{
   Int n_segments;
   Addr* starts = VG_(get_segment_starts)(SkFileC, &n_segments);
   for (Int i = 0; i < n_segments; i++) {
      if (data_symbols_object_at(starts[i])) {
         owners->objects_start = object_memory.count ? owners->objects_start : starts[i];
         owners->objects_end = VG_(am_find_nsegment)(starts[i])->end + 1;
         range_map_add(&object_memory, starts[i], owners->objects_end);
      }
   }
   VG_(free)(starts);
}

const Owners* owners_open(Shapes* shapes)
{
   static Owners owners;
   owners = (Owners){owner_at, .is_in_object = is_in_object, .variable_at = variable_at,
      .owner_of_register = owner_of_register, .binary_at = binary_at};
   shapes->symbols = &all_symbols;
   variables.shapes = shapes;
   for (UInt i = 0; i < COUNT_OF(cpu_kept_registers); i++)
      variables.kept_registers |= SET_OF(cpu_kept_registers[i].number);
   const DebugInfo* executable = data_symbols_executable();
   all_symbols.executable = executable ? name_intern(VG_(DebugInfo_get_filename)(executable)) : NULL;
   list_object_memory(&owners);
   local_storage_prepare();
   threads = (ThreadMemory){leak_search.view, &variables, local_storage_symbol};
   thread_memory_add_all(&threads);
   return &owners;
}

void owners_close(void)
{
   thread_memory_free(&threads);
   range_map_free(&object_memory);
   data_symbols_forget();
}
