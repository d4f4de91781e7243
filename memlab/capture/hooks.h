// SPDX-License-Identifier: GPL-2.0-or-later
// Runs tool code at the entry of a guest function, with no client request and no preloaded library.

#pragma once

#include "platform/cpu.h"

// Stands in for the function. Gives cpu_return(...), or hooks_run_original(...).
typedef Addr (*Replacement)(GuestState* state, const void* data);

// Runs before the function does.
typedef void (*Observer)(GuestState* state, const void* data);

void hooks_start(void);

// Set hooks when their object is loaded, before any of its code is translated. They go when it is unloaded.
void hooks_replace(Addr function, Replacement replacement, const void* data);
void hooks_observe(Addr function, Observer observer, const void* data);

// Takes a replacement away from a function that has not run yet.
void hooks_restore(Addr function);

// For a replacement to return: the real function runs this once, with the arguments as they now are.
Addr hooks_run_original(GuestState* state);

// Adds the hooks of the function that starts the block. True if that ended the block.
Bool hooks_add_to_block(IRSB* block, Addr start);
