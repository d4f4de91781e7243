// SPDX-License-Identifier: GPL-2.0-or-later
// Formats the lines of the event log, which docs/event-log.md specifies.

#pragma once

#include "common/files/out_file.h"
#include "core/accounts/process.h"
#include "core/accounts/sites.h"
#include "core/stacks/frames.h"

typedef struct {
   ULong min;
   ULong max; // ~0 for no limit
} SizeFilter;

typedef struct {
   UInt site; // its id
   Addr start;
   SizeT size;
} LoggedBlock;

// Room for the longest line about a block.
enum { BLOCK_LINE_CAPACITY = 320 };

void lines_write_start(OutFile* file, const SizeFilter* filter, const Process* process);
void lines_write_stack(OutFile* file, Symbols* symbols, const Site* site);
void lines_write_end(OutFile* file, ULong ms);

// For the lines about blocks that follow.
void lines_set_moment(UInt thread, ULong ms);

// The file's buffer must have BLOCK_LINE_CAPACITY bytes free.
void lines_write_alloc(OutFile* file, const LoggedBlock* block);
void lines_write_free(OutFile* file, const LoggedBlock* block);
void lines_write_realloc(OutFile* file, const LoggedBlock* old, const LoggedBlock* block);
