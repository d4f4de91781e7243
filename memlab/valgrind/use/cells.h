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

   // The unit in which marks are packed. Its smallest table, that of the births, fills a page.
   REGION_BYTES = 128 << 10,
   REGIONS_PER_CHUNK = CHUNK_BYTES / REGION_BYTES,
   TOUCHES_PER_CELL = CELL_BYTES / TOUCH_BYTES,
};

#define SPILLED_READS (((1ULL << (MAX_MARK_BYTES - 1)) - 1) << (CELL_READ_SHIFT + CELL_BYTES))
#define SPILLED_TOUCHES (0xFULL << (CELL_TOUCHED_SHIFT + TOUCHES_PER_CELL))
#define SPILLS (SPILLED_READS | SPILLED_TOUCHES)

typedef struct {
   struct Pack* pack;     // or NULL
   UInt open_bytes;       // the memory that its cells and ages took at the last survey
   UInt packed_in;        // the number of the survey
   ULong busy_until;      // in instructions
   UChar n_free_packings; // that it has used up
} Region;

// An age is four bits: how many periods have ended since the mark was last set, or 0 if it never was.
// The two tables of ages take no memory until the first period ends.
typedef struct {
   Cell cells[CELLS_PER_CHUNK];
   UInt touch_ages[CELLS_PER_CHUNK];
   UChar birth_ages[CELLS_PER_CHUNK];
   Region regions[REGIONS_PER_CHUNK];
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
extern Bool cells_have_ages; // a period has ended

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

// The dump has only cells.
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

// The cell's spill, as marks of the next cell.
ALWAYS_INLINE Cell cell_spill(Cell cell)
{
   return (cell & SPILLED_READS) >> CELL_BYTES | (cell & SPILLED_TOUCHES) >> TOUCHES_PER_CELL;
}

// Counts the set bits. Not every CPU has an instruction for it, and the compiler's function is slower.
ALWAYS_INLINE UInt count_of(UInt bits)
{
   bits -= bits >> 1 & 0x55555555;
   bits = (bits & 0x33333333) + (bits >> 2 & 0x33333333);
   return ((bits + (bits >> 4)) & 0x0F0F0F0F) * 0x01010101 >> 24;
}
