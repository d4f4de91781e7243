// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps the marks of a region in little memory, as a pack, and loses none of them.
//
// Packing gives the region's cells back to the kernel. Translated code knows nothing of that, and goes on
// setting marks in fresh cells. So the marks of a packed region are those of its pack together with those of
// its cells. Its ages are all in the pack. Whoever wants to take a mark away must unpack the region first.

#pragma once

#include "use/cells.h"

// All that is known about the bytes of one cell.
typedef struct {
   Cell cell;
   UInt touch_ages;
   UChar birth_ages;
} Marks;

// Blocks of one kind are used alike, so few cells of a region differ. No spills are in a pack.
typedef struct Pack {
   UInt size; // in bytes
   UInt n_kinds;
   Marks kinds[]; // with more than one, a table of the runs of equal cells follows
} Pack;

// The memory of all packs.
extern SizeT packs_bytes;

ALWAYS_INLINE Region* region_at(Addr address)
{
   return &cells_chunk_at(address)->regions[address % CHUNK_BYTES / REGION_BYTES];
}

// False if the region's marks are too varied, and stay as they were. It may have a pack already.
Bool packs_pack(Addr region);

// These two are for any address in a packed region. The second forgets the marks that the pack has.
void packs_unpack(Addr address);
void packs_drop(Addr address);

void packs_drop_all(void);

// `index` is that of a cell in its chunk.
const Marks* pack_find(const Pack* pack, SizeT index);
