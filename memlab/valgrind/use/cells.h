// SPDX-License-Identifier: GPL-2.0-or-later
// Where the use of memory is noted: one word, a cell, for each 32 bytes.
//
// An access sets its marks in the cell of its first byte, by one "or" with a mask from a table. A cell has
// spare bits for the 15 bytes that follow its own, so an access of up to 16 bytes never needs a second cell.
// Those bits are its spill. Whoever reads a cell first moves the previous cell's spill into it.
//
// Memory is divided into chunks, and only a chunk that has had a block has cells. The others share a dump
// that nobody reads, so translated code needs no test and no branch.

#pragma once

#include "capture/ticks.h"

typedef ULong Cell;

enum {
   CELL_SHIFT = 5,
   CELL_BYTES = 1 << CELL_SHIFT,
   MAX_MARK_BYTES = 16,
   TOUCH_BYTES = 4, // how many bytes share a mark for being touched, and an age
   HALF_BYTES = CELL_BYTES / 2,

   // The fields of a cell.
   CELL_READ_SHIFT = 0,     // a bit for each byte that was ever read, then their spill
   CELL_TOUCHED_SHIFT = 47, // a bit for each TOUCH_BYTES that were touched in this period, then their spill
   CELL_BORN_SHIFT = 59,    // a bit for each half in which a block has begun in this period
   CELL_STACK_SHIFT = 61,   // a bit for each half that a stack pointer was moved to

   CHUNK_SHIFT = sizeof(Addr) == 8 ? 24 : 20,
   CHUNK_BYTES = 1 << CHUNK_SHIFT,
   CELLS_PER_CHUNK = CHUNK_BYTES / CELL_BYTES,
   N_CHUNKS = 1 << ((sizeof(Addr) == 8 ? 48 : 32) - CHUNK_SHIFT),
};

// An age is four bits: how many periods have ended since the mark was last set, or 0 if it never was.
// The two tables of ages take no memory until the first period ends.
typedef struct {
   Cell cells[CELLS_PER_CHUNK];
   UInt touch_ages[CELLS_PER_CHUNK];
   UChar birth_ages[CELLS_PER_CHUNK];
} Chunk;

typedef enum { MARK_READ, MARK_WRITE, MARK_STACK, N_MARK_KINDS } MarkKind;

typedef struct {
   Cell masks[N_MARK_KINDS][MAX_MARK_BYTES + 1][CELL_BYTES]; // by length, and by the place in the cell
   Addr chunks[N_CHUNKS];                                    // the distance from the dump to the chunk
} MarkTables;

// Translated code finds the tables through this word of the thread's shadow state.
#define MARK_TABLES_OFFSET (TICKS_OFFSET + sizeof(ULong))

extern Cell cells_dump[CELLS_PER_CHUNK];
extern MarkTables* mark_tables;

typedef VECTOR(Addr) ChunkStarts;
extern ChunkStarts cells_chunks;

void cells_start(void);

// Call it whenever a thread is about to run. The accesses of a muted thread leave no marks.
void cells_attach_thread(ThreadId tid, Bool is_muted);

// Gives cells to the range, and to the cell before it. False if there is no memory for them.
Bool cells_cover(Addr start, SizeT length);

// Gives all cells back to the kernel.
void cells_drop_all(void);

ALWAYS_INLINE Addr* cells_chunk_entry(Addr address)
{
   return &mark_tables->chunks[(address >> CHUNK_SHIFT) % N_CHUNKS];
}

// The dump has no ages.
ALWAYS_INLINE Chunk* cells_chunk_at(Addr address)
{
   return (Chunk*)((Addr)cells_dump + *cells_chunk_entry(address));
}

ALWAYS_INLINE SizeT cells_index_of(Addr address)
{
   return address / CELL_BYTES % CELLS_PER_CHUNK;
}

ALWAYS_INLINE Cell* cell_at(Addr address)
{
   return (Cell*)cells_chunk_at(address) + cells_index_of(address);
}
