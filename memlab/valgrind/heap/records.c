// SPDX-License-Identifier: GPL-2.0-or-later
// Memory for the allocator's side tables.

#include "heap/records.h"

#include "platform/system.h"

// Kept for reuse, so that a steady program makes no system calls for this.
enum { SPARE_BYTES = 1 << 20 };

static SizeT spare_bytes;

void* records_take(SizeT bytes)
{
   spare_bytes -= MIN_OF(spare_bytes, bytes);
   return VG_(malloc)("memlab.records", bytes);
}

void records_give_back(void* memory, SizeT bytes)
{
   // Free first and discard afterwards, because Valgrind fills freed memory with junk. Its own records lie
   // outside the block, so discarding does not harm them.
   VG_(free)(memory);
   if (spare_bytes < SPARE_BYTES)
      spare_bytes += bytes;
   else
      system_discard_whole_pages((Addr)memory, bytes);
}
