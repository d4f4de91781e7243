// SPDX-License-Identifier: GPL-2.0-or-later
// Watches the program's own allocator, for --allocator=program.

#pragma once

#include "heap/block_table.h"

// Its live blocks.
extern BlockTable malloc_blocks;

void malloc_calls_start(void);
void malloc_calls_start_thread(ThreadId tid);
void malloc_calls_switch_thread(ThreadId tid);

// Whether the thread is in a call that allocates.
Bool malloc_calls_is_inside(ThreadId tid);

// While a realloc runs, the block's contents may be where no leak search looks.
Bool malloc_calls_any_is_resizing(void);
