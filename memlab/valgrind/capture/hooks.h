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

// `choose` gives the function to run instead, with the arguments as it leaves them; or
// hooks_run_original(...).
void hooks_divert(Addr function, Replacement choose, const void* data);

// Calls `set_hooks` once, just before any code in the range first runs. By then the dynamic linker has mapped
// the libraries that came with it.
typedef void (*FirstRun)(Addr address);
void hooks_defer(Addr start, Addr end, FirstRun set_hooks);

// Takes a replacement away from a function that has not run yet.
void hooks_restore(Addr function);

// For a replacement to return: the real function runs this once, with the arguments as they now are.
Addr hooks_run_original(GuestState* state);

// Adds the hooks of the function that starts the block. True if that ended the block.
Bool hooks_add_to_block(IRSB* block, Addr start);
