// SPDX-License-Identifier: GPL-2.0-or-later
// Sets up the tables of marks, and gives chunks their cells.

#include "use/cells.h"

#include "platform/internals.h"

#include "pub_tool_aspacemgr.h"
#include "pub_tool_machine.h"

// It is static so that on amd64 and x86 its address fits into an instruction.
Cell cells_dump[CELLS_PER_CHUNK];
MarkTables* mark_tables;
Bool cells_have_ages;
ChunkStarts cells_chunks;

// All zeros, so it leads every access to the dump.
static const MarkTables* muted_tables;

static Cell bits(UInt first, UInt last)
{
   return (2ULL << last) - (1ULL << first);
}

void cells_start(void)
{
   mark_tables = host_map(sizeof(MarkTables));
   for (UInt length = 1; length <= MAX_MARK_BYTES; length++) {
      for (UInt first = 0; first < CELL_BYTES; first++) {
         UInt last = first + length - 1;
         Cell touched = bits(first / TOUCH_BYTES, last / TOUCH_BYTES) << CELL_TOUCHED_SHIFT;
         mark_tables->masks[MARK_READ][length][first] = touched | bits(first, last) << CELL_READ_SHIFT;
         mark_tables->masks[MARK_WRITE][length][first] = touched;
         mark_tables->masks[MARK_STACK][length][first] = 1ULL << (CELL_STACK_SHIFT + first / HALF_BYTES);
      }
   }
}

void cells_attach_thread(ThreadId tid, Bool is_muted)
{
   if (is_muted && !muted_tables)
      muted_tables = host_map(sizeof(MarkTables));
   const MarkTables* tables = is_muted ? muted_tables : mark_tables;
   VG_(set_shadow_regs_area)(tid, 1, MARK_TABLES_OFFSET - TICKS_OFFSET, sizeof(Addr), (const UChar*)&tables);
}

Bool cells_cover(Addr start, SizeT length)
{
   Addr last = VG_ROUNDDN(start + length - (length > 0), CHUNK_BYTES);
   for (Addr at = VG_ROUNDDN(start - MIN_OF(start, CELL_BYTES), CHUNK_BYTES);; at += CHUNK_BYTES) {
      if (!*cells_chunk_entry(at)) {
         SysRes chunk = VG_(am_mmap_anon_float_valgrind)(VG_PGROUNDUP(sizeof(Chunk)));
         if (sr_isError(chunk))
            return False;
         *cells_chunk_entry(at) = sr_Res(chunk) - (Addr)cells_dump;
         vector_push(&cells_chunks, at);
      }
      if (at == last)
         return True;
   }
}

void cells_drop_all(void)
{
   vector_for_each (start, &cells_chunks) {
      VG_(am_munmap_valgrind)((Addr)cells_chunk_at(*start), VG_PGROUNDUP(sizeof(Chunk)));
      *cells_chunk_entry(*start) = 0;
   }
   vector_free(&cells_chunks);
}
