// SPDX-License-Identifier: GPL-2.0-or-later
// Goes through the cells of a range, and moves their spills into place on the way.

#pragma once

#include "platform/page_map.h"
#include "use/packs.h"

// A bit for each byte of a cell.
typedef UInt ByteSet;

enum {
   // From this length on, a system call that spares the work on unused pages costs less than that work.
   LONG_RANGE = REGION_BYTES,
   BYTES_PER_PAGE = 4096 / sizeof(Cell) * CELL_BYTES, // whose cells fill the smallest kind of page
};

ALWAYS_INLINE ByteSet bytes_between(Addr start, Addr last)
{
   return ~(ByteSet)0 << start % CELL_BYTES & ~(ByteSet)0 >> (CELL_BYTES - 1 - last % CELL_BYTES);
}

// A spill for reading always comes with one for touching.
ALWAYS_INLINE void take_spill(Cell* cell, Cell* previous)
{
   if (LIKELY(!(*previous & SPILLED_TOUCHES)))
      return;
   *cell |= cell_spill(*previous);
   *previous &= ~SPILLS;
}

// `bytes` are those of the cell that lie in the range. `pack` is the region's, or NULL.
typedef void (*CellVisitor)(Chunk* chunk, const Pack* pack, SizeT index, ByteSet bytes, void* context);

// A visit that ignores packs treats each region as if it had none.
typedef enum { IGNORE_PACKS, HEED_PACKS } PackUse;

ALWAYS_INLINE Marks marks_of(const Chunk* chunk, const Pack* pack, SizeT index)
{
   Marks marks = {0};
   if (pack)
      marks = *pack_find(pack, index);
   else if (cells_have_ages)
      marks = (Marks){0, chunk->touch_ages[index], chunk->birth_ages[index]};
   marks.cell |= chunk->cells[index];
   return marks;
}

ALWAYS_INLINE Marks marks_at(Addr address)
{
   return marks_of(cells_chunk_at(address), region_at(address)->pack, cells_index_of(address));
}

enum { BLANK_RUN = 8 };

// Whether so many cells from this one on have neither marks nor ages.
ALWAYS_INLINE Bool is_blank_run(const Chunk* chunk, SizeT index)
{
   Cell any = 0;
#pragma GCC unroll 8
   for (SizeT i = 0; i < BLANK_RUN; i++)
      any |= chunk->cells[index + i];
   if (any || !cells_have_ages)
      return !any;
#pragma GCC unroll 8
   for (SizeT i = 0; i < BLANK_RUN; i++)
      any |= chunk->touch_ages[index + i] | chunk->birth_ages[index + i];
   return !any;
}

// For a range within one region. It may leave out cells that have neither marks nor ages.
ALWAYS_INLINE void visit_span(Addr start, Addr last, const Pack* pack, CellVisitor visit, void* context)
{
   Chunk* chunk = cells_chunk_at(start);
   SizeT index = cells_index_of(start);
   if (LIKELY(index > 0))
      take_spill(&chunk->cells[index], &chunk->cells[index - 1]);
   else if (*cells_chunk_entry(start - 1))
      take_spill(&chunk->cells[0], cell_at(start - 1));
   ByteSet bytes = ~(ByteSet)0 << start % CELL_BYTES;
   for (SizeT last_index = cells_index_of(last); index < last_index; bytes = ~(ByteSet)0) {
      if (!pack && index + BLANK_RUN <= last_index && !chunk->cells[index] && is_blank_run(chunk, index)) {
         index += BLANK_RUN;
      } else {
         visit(chunk, pack, index, bytes, context);
         take_spill(&chunk->cells[index + 1], &chunk->cells[index]);
         index++;
      }
   }
   visit(chunk, pack, index, bytes & bytes_between(0, last), context);
}

// For a range within one chunk. It leaves out the pages of cells that the kernel has not had to supply.
// Reading those would take far longer than the program took to allocate the block.
ALWAYS_INLINE void visit_used_pages(Addr start, Addr last, PackUse use, CellVisitor visit, void* context)
{
   static PageState states[PAGE_MAP_WINDOW];
   Addr base = VG_ROUNDDN(start, BYTES_PER_PAGE);
   Addr first_page = VG_PGROUNDDN(cell_at(base));
   SizeT n_pages = ((Addr)cell_at(last) - first_page) / VKI_PAGE_SIZE + 1;
   Bool is_known = last - start >= LONG_RANGE - 1 && page_map_states(first_page, n_pages, states);
   Bool may_have_spill = True;
   for (SizeT left = (last - base) / BYTES_PER_PAGE + 1; left > 0; left--, base += BYTES_PER_PAGE) {
      const Pack* pack = use == HEED_PACKS ? region_at(base)->pack : NULL;
      Bool is_used =
         pack || !is_known || states[((Addr)cell_at(base) - first_page) / VKI_PAGE_SIZE] != PAGE_ABSENT;
      if (is_used || (may_have_spill && (base <= start || *cell_at(base - 1) & SPILLED_TOUCHES)))
         visit_span(MAX_OF(start, base), MIN_OF(last, base + BYTES_PER_PAGE - 1), pack, visit, context);
      may_have_spill = is_used;
   }
}

ALWAYS_INLINE void visit_range(Addr start, SizeT length, PackUse use, CellVisitor visit, void* context)
{
   for (SizeT step; length > 0; start += step, length -= step) {
      step = MIN_OF(length, CHUNK_BYTES - start % CHUNK_BYTES);
      // As many pages of cells as the kernel is asked about at a time.
      step = MIN_OF(step, (SizeT)(PAGE_MAP_WINDOW - 1) * BYTES_PER_PAGE);
      visit_used_pages(start, start + step - 1, use, visit, context);
   }
}

// Whether visit_span will do for the range, with no pack.
ALWAYS_INLINE Bool is_plain(Addr start, SizeT length)
{
   return LIKELY(length - 1 < REGION_BYTES - start % REGION_BYTES && !region_at(start)->pack);
}
