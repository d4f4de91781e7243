// SPDX-License-Identifier: GPL-2.0-or-later
// Starts the observation of the program's own allocator, and passes events to its parts.

#include "observation/observation.h"

#include "capture/address_space.h"
#include "observation/allocator_memory.h"

#include "pub_tool_options.h"

static Bool is_on;

void observation_start(void)
{
   is_on = True;
   if ((options.malloc_fill != NO_FILL || options.free_fill != NO_FILL) && VG_(clo_verbosity) > 0)
      VG_(umsg)("The program's own allocator runs, so --malloc-fill and --free-fill have no effect.\n");
   malloc_calls_start();
   allocator_memory_start();
   // A massif file of pages is to be the same as massif's own.
   if (options.pages_as_heap)
      return;
   if (interception.watches_all)
      address_space_move_break();
   address_space_prefer_high();
}

Bool observation_is_on(void)
{
   return is_on;
}

void observation_watch(const AllocatorFunction* function)
{
   allocator_memory_note_function(&function->symbol, function->is_in_vendor_library);
   malloc_calls_watch(function);
}

void observation_note_thread(ThreadId parent, ThreadId child)
{
   if (is_on)
      malloc_calls_start_thread(child);
}

Bool observation_note_mapping(ThreadId tid, const MappingChange* change)
{
   return is_on && allocator_memory_apply(tid, change, malloc_calls_is_inside(tid));
}
