// SPDX-License-Identifier: GPL-2.0-or-later
// Turns a region's cells and ages into a pack, and back.

#include "use/packs.h"

#include "platform/system.h"

enum {
   CELLS_PER_REGION = REGION_BYTES / CELL_BYTES,
   CELLS_PER_WORD = 64,
   MAX_KINDS = CELLS_PER_REGION / 4, // a pack with more would save little
   MAX_NARROW_KINDS = 256,
   HASH_BITS = 11,
};

// The kind of each run follows: one byte, or two if there are more than MAX_NARROW_KINDS.
typedef struct {
   ULong starts[CELLS_PER_REGION / CELLS_PER_WORD];    // a bit for each cell that begins a run
   UShort n_before[CELLS_PER_REGION / CELLS_PER_WORD]; // the bits in the earlier words
} Runs;

// The pack that is being made.
static struct {
   UInt n_kinds, n_runs;
   Marks kinds[MAX_KINDS];
   UShort by_hash[1 << HASH_BITS]; // a kind's number plus 1
   Runs runs;
   UShort run_kinds[CELLS_PER_REGION];
} draft;

SizeT packs_bytes;

ALWAYS_INLINE Runs* runs_of(const Pack* pack)
{
   return (Runs*)&pack->kinds[pack->n_kinds];
}

ALWAYS_INLINE const Marks* kind_of_run(const Pack* pack, SizeT run)
{
   const void* numbers = runs_of(pack) + 1;
   return &pack->kinds[pack->n_kinds > MAX_NARROW_KINDS ? ((const UShort*)numbers)[run]
                                                        : ((const UChar*)numbers)[run]];
}

// Goes through a pack's cells in order.
typedef struct {
   const Pack* pack; // NULL if all cells are the same
   SizeT n_runs;     // so far
   Marks marks;
} Cursor;

ALWAYS_INLINE Cursor cursor_for(const Pack* pack)
{
   return pack ? (Cursor){pack->n_kinds > 1 ? pack : NULL, 0, pack->kinds[0]} : (Cursor){0};
}

ALWAYS_INLINE Marks cursor_step(Cursor* cursor, SizeT place)
{
   if (cursor->pack && runs_of(cursor->pack)->starts[place / CELLS_PER_WORD] >> place % CELLS_PER_WORD & 1)
      cursor->marks = *kind_of_run(cursor->pack, cursor->n_runs++);
   return cursor->marks;
}

ALWAYS_INLINE Bool are_equal(const Marks* a, const Marks* b)
{
   return a->cell == b->cell && a->touch_ages == b->touch_ages && a->birth_ages == b->birth_ages;
}

// False if the marks would be one kind too many.
ALWAYS_INLINE Bool add_run(const Marks* marks)
{
   ULong key = marks->cell + ((ULong)marks->touch_ages << 8 | marks->birth_ages) * 0x10001;
   UInt place = key * 0x9E3779B97F4A7C15ULL >> (64 - HASH_BITS);
   while (draft.by_hash[place] && !are_equal(&draft.kinds[draft.by_hash[place] - 1], marks))
      place = (place + 1) % COUNT_OF(draft.by_hash);
   if (!draft.by_hash[place]) {
      if (draft.n_kinds == MAX_KINDS)
         return False;
      draft.kinds[draft.n_kinds++] = *marks;
      draft.by_hash[place] = draft.n_kinds;
   }
   draft.run_kinds[draft.n_runs++] = draft.by_hash[place] - 1;
   return True;
}

// `last_spill` gets the spill of the last cell, as marks of the next one.
static Bool make_draft(const Chunk* chunk, SizeT first, const Pack* old, Cell* last_spill)
{
   draft.n_kinds = draft.n_runs = 0;
   VG_(memset)(draft.by_hash, 0, sizeof draft.by_hash);
   Marks previous = {.cell = SPILLS}; // equal to no other
   Cursor cursor = cursor_for(old);
   Cell spill = 0;
   for (UInt word = 0; word < COUNT_OF(draft.runs.starts); word++) {
      ULong starts = 0;
      draft.runs.n_before[word] = draft.n_runs;
      for (SizeT bit = 0, index = first + (SizeT)word * CELLS_PER_WORD; bit < CELLS_PER_WORD;
           bit++, index++) {
         Marks marks = cursor_step(&cursor, index - first);
         marks.cell |= (chunk->cells[index] & ~SPILLS) | spill;
         spill = cell_spill(chunk->cells[index]);
         if (cells_have_ages && !old) {
            marks.touch_ages = chunk->touch_ages[index];
            marks.birth_ages = chunk->birth_ages[index];
         }
         if (are_equal(&marks, &previous))
            continue;
         if (!add_run(&marks))
            return False;
         starts |= 1ULL << bit;
         previous = marks;
      }
      draft.runs.starts[word] = starts;
   }
   *last_spill = spill;
   return True;
}

static Pack* finish_draft(void)
{
   Bool is_wide = draft.n_kinds > MAX_NARROW_KINDS;
   SizeT size = sizeof(Pack) + draft.n_kinds * sizeof(Marks) +
      (draft.n_kinds > 1 ? sizeof(Runs) + (draft.n_runs << is_wide) : 0);
   Pack* pack = host_resize(NULL, size);
   pack->size = size;
   pack->n_kinds = draft.n_kinds;
   VG_(memcpy)(pack->kinds, draft.kinds, draft.n_kinds * sizeof(Marks));
   if (draft.n_kinds == 1)
      return pack;
   *runs_of(pack) = draft.runs;
   UChar* numbers = (UChar*)(runs_of(pack) + 1);
   if (is_wide)
      VG_(memcpy)(numbers, draft.run_kinds, draft.n_runs * sizeof(UShort));
   else
      for (UInt run = 0; run < draft.n_runs; run++)
         numbers[run] = (UChar)draft.run_kinds[run];
   return pack;
}

Bool packs_pack(Addr region)
{
   const Pack* old = region_at(region)->pack;
   Chunk* chunk = cells_chunk_at(region);
   SizeT first = cells_index_of(region);
   Cell spill;
   if (!make_draft(chunk, first, old, &spill))
      return False;
   if (old)
      packs_drop(region);
   if (spill)
      *cell_at(region + REGION_BYTES) |= spill;
   Pack* pack = region_at(region)->pack = finish_draft();
   packs_bytes += pack->size;
   system_discard((Addr)&chunk->cells[first], CELLS_PER_REGION * sizeof(Cell));
   if (cells_have_ages && !old) {
      system_discard((Addr)&chunk->touch_ages[first], CELLS_PER_REGION * sizeof(UInt));
      system_discard((Addr)&chunk->birth_ages[first], CELLS_PER_REGION);
   }
   return True;
}

void packs_unpack(Addr address)
{
   Cursor cursor = cursor_for(region_at(address)->pack);
   Chunk* chunk = cells_chunk_at(address);
   SizeT first = cells_index_of(VG_ROUNDDN(address, REGION_BYTES));
   for (SizeT i = 0; i < CELLS_PER_REGION; i++) {
      Marks marks = cursor_step(&cursor, i);
      // The cell is written for ages too, as those are looked for only where the page of cells is in use.
      if (marks.cell | marks.touch_ages | marks.birth_ages)
         chunk->cells[first + i] |= marks.cell;
      if (marks.touch_ages)
         chunk->touch_ages[first + i] = marks.touch_ages;
      if (marks.birth_ages)
         chunk->birth_ages[first + i] = marks.birth_ages;
   }
   packs_drop(address);
}

void packs_drop(Addr address)
{
   Region* region = region_at(address);
   packs_bytes -= region->pack->size;
   host_free(region->pack);
   region->pack = NULL;
}

void packs_drop_all(void)
{
   vector_for_each (start, &cells_chunks)
      for (SizeT offset = 0; offset < CHUNK_BYTES; offset += REGION_BYTES)
         if (region_at(*start + offset)->pack)
            packs_drop(*start + offset);
}

const Marks* pack_find(const Pack* pack, SizeT index)
{
   if (pack->n_kinds == 1)
      return pack->kinds;
   const Runs* runs = runs_of(pack);
   SizeT word = index % CELLS_PER_REGION / CELLS_PER_WORD;
   ULong up_to_here = runs->starts[word] << (CELLS_PER_WORD - 1 - index % CELLS_PER_WORD);
   return kind_of_run(
      pack, runs->n_before[word] + count_of((UInt)up_to_here) + count_of((UInt)(up_to_here >> 32)) - 1);
}
