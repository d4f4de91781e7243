// SPDX-License-Identifier: GPL-2.0-or-later
// Tells the core which variable, frame or mapping owns each root.

#include "holders/owners.h"

#include "holders/data_symbols.h"
#include "holders/local_storage.h"
#include "holders/variables.h"
#include "scanning/scanning.h"
#include "symbols/symbols.h"

#include "pub_tool_aspacehl.h"
#include "pub_tool_aspacemgr.h"

static ThreadMemory threads;
static RangeMap object_memory;

// glibc's descriptor of a thread has the start function, followed by its argument. That pointer counts as
// part of the stack, like any other argument.
static Bool is_thread_argument(Addr address)
{
   Addr before;
   const NSegment* code =
      scan_read_word(address - sizeof(Addr), &before) ? VG_(am_find_nsegment)(before) : NULL;
   return code && code->hasX;
}

static RootName name_of_frame(const StackFrame* frame, StackSpot spot)
{
   return (RootName){HOLDER_STACK, frame->thread + 1, frame->owner,
      .symbol = frame_at(&all_symbols, frame->owner)->function, .spot = spot};
}

// The variables of a stripped executable are one root, whose offsets a later reader can name.
static RootName name_in_local_storage(const ThreadPart* part, Addr address)
{
   RootName name = {HOLDER_TLS, part->thread + 1, NO_FRAME};
   Range storage = local_storage_of_executable(part->thread_pointer);
   if (address < storage.start || address >= storage.end) {
      name.kind = is_thread_argument(address) ? HOLDER_STACK : HOLDER_TLS;
      return name;
   }
   Addr start;
   name.binary = binary_of(data_symbols_executable());
   name.symbol = local_storage_symbol(part->thread_pointer, address, &start);
   if (name.symbol)
      name.in_file = start - storage.start;
   else
      name.symbol = variables_thread_local_symbol(name.binary, address - storage.start, &name.in_file);
   name.address = storage.start + name.in_file;
   name.variable = name.symbol ? variables_global(name.binary, name.in_file, True) : NULL;
   return name;
}

static RootName name_in_thread(const Range* range, Addr address)
{
   const ThreadPart* part = &threads.parts.items[range->value];
   if (part->is_local_storage)
      return name_in_local_storage(part, address);
   if (part->frame) {
      const StackFrame* frame = &threads.frames.items[part->frame - 1];
      StackSpot spot = {.offset = frame->caller_sp - address,
         .binary = frame->binary,
         .code = frame->binary ? frame->ip - frame->binary->bias : 0};
      const StackFrame* owner = variables_in_frame(frame, address, &spot);
      return name_of_frame(owner ? owner : frame, spot);
   }
   return (RootName){HOLDER_STACK, part->thread + 1, NO_FRAME};
}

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
   name.variable = name.symbol ? variables_global(name.binary, name.in_file, False) : NULL;
   return name;
}

static RootName owner_at(const Owners* owners, Addr address, Addr* end)
{
   const Range* in_thread = range_map_next(&threads.ranges, address);
   if (in_thread && in_thread->start <= address)
      return name_in_thread(in_thread, address);

   const DebugInfo* object = data_symbols_object_at(address);
   if (object)
      return name_in_object(object, address, end);
   const NSegment* segment = VG_(am_find_nsegment)(address);
   const HChar* path = VG_(am_get_filename)(segment);
   *end = MIN_OF(VG_PGROUNDUP(address + 1), in_thread ? in_thread->start : ~(Addr)0);
   return (RootName){
      HOLDER_MAPPING, .frame = NO_FRAME, .address = segment->start, .path = path ? name_intern(path) : NULL};
}

static Bool owner_of_register(const Owners* owners, const Keeper* keeper, RootName* name)
{
   StackSpot spot = {0};
   const StackFrame* owner = NULL;
   vector_for_each (frame, &threads.frames)
      if (frame->is_innermost && frame->thread + 1 == keeper->thread)
         owner = variables_in_register(frame, keeper->register_name, &spot);
   if (owner)
      *name = name_of_frame(owner, spot);
   return owner != NULL;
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
   variables_use_shapes(shapes);
   const DebugInfo* executable = data_symbols_executable();
   all_symbols.executable = executable ? name_intern(VG_(DebugInfo_get_filename)(executable)) : NULL;
   list_object_memory(&owners);
   local_storage_prepare();
   threads = thread_memory_find();
   return &owners;
}

void owners_close(void)
{
   thread_memory_free(&threads);
   range_map_free(&object_memory);
   data_symbols_forget();
}
