// SPDX-License-Identifier: GPL-2.0-or-later
// Remembers the stores into the red zone that have been translated.

#include "capture/red_zone.h"

#include "core/support/word_map.h"
#include "platform/internals.h"

#include "pub_tool_machine.h"

enum { NEAR_BYTES = 1024 }; // without symbols, code this close counts as one function

static WordMap depths; // by the address of the instruction

void red_zone_note_store(Addr ip, UWord depth)
{
   if (depth > 0 && depth <= VG_STACK_REDZONE_SZB)
      *word_map_slot(&depths, ip) = depth;
}

// 0 where there is no symbol.
static Addr function_start(Addr ip)
{
   PtrdiffT offset;
   return VG_(get_inst_offset_in_function)(VG_(current_DiEpoch)(), ip, &offset) ? ip - offset : 0;
}

SizeT red_zone_in_use(Addr ip)
{
   Addr function = function_start(ip);
   Addr first = function ? function : ip - NEAR_BYTES;
   SizeT depth = 0;
   for (SizeT i = 0; i < depths.capacity; i++) {
      // The store may come after `ip`, in a loop.
      Addr user = depths.entries[i].key;
      if (user >= first && user < ip + NEAR_BYTES && function_start(user) == function)
         depth = MAX_OF(depth, depths.entries[i].value);
   }
   return depth;
}
