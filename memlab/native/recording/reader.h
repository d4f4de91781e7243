// SPDX-License-Identifier: GPL-2.0-or-later
// Makes a ledger from the recorder's tables. It needs only reader.c, callees.c and the image host, so a
// program that has no hooks can link it.

#pragma once

#include "core/accounts/block_table.h"
#include "image/symbols/symbols.h"

enum { NOTES_BYTES = 16 << 10 };

// It must not move once it is filled in. A site's id in the ledger is the recorder's.
typedef struct {
   Ledger ledger;
   RecordedObjects objects;
   const void* notes;   // as the process left them
   ULong sample_bytes;  // 0 if every block was recorded
   Bool is_cut;         // the file ran out of room, and lacks later stacks
   Heap mapping_heap;   // the ledger lists it under --track=mmap
   BlockTable mappings; // only after recording_list_blocks
   UInt n_sites;        // that the recorder made
} Records;

// `bytes` are a file of recording_move_to_file, which may be damaged in any way. Map it, as it is sparse.
// They must outlast the records. The ledger's clock is the time of the last change that the recorder timed.
// Gives NULL, or a sentence that says why they cannot be read.
const HChar* records_read(const void* bytes, SizeT size, Records* records);

void records_free(Records* records);
