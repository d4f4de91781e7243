// SPDX-License-Identifier: GPL-2.0-or-later
// jemalloc's arenas and mimalloc's heaps, here both called arenas. One call can free all the blocks of one.

#pragma once

#include "core/support/word_map.h"
#include "interception/vendors.h"

typedef struct Arena Arena;

// From a block's start to its Arena. Most programs have none.
extern WordMap arenas_by_block;

void arenas_start(void);
void arenas_start_thread(ThreadId tid);

// For a function whose entry point has ACTION_CONTROL.
void arenas_watch(Addr function, const HChar* symbol);

// jemalloc's.
Arena* arenas_numbered(UInt number);

// These give NULL for an arena that the program did not make, and so cannot end.
Arena* arenas_find(Addr heap);
Arena* arenas_default(ThreadId tid, Vendor vendor);

// To NULL, for none.
void arenas_move_block(Addr start, Arena* arena);
