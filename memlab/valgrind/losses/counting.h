// SPDX-License-Identifier: GPL-2.0-or-later
// Counts the pointers to each block that lie outside the stack, and notices when the last one goes.

#pragma once

#include "losses/spots.h"
#include "platform/range_map.h"

void counting_start(void);

// Translated code calls these just before a store.
void counting_store(Addr slot, UWord word, Spot* spot);
void counting_store_to_frame(Addr slot, UWord word, Spot* spot);
void counting_store_wide(Addr start, UWord length, Spot* spot); // of what is in `counting_wide_value`
void counting_fill_byte(Addr address, Spot* spot);
void counting_copy_byte(Addr address, Addr source, Spot* spot);

// And this just after an atomic one.
void counting_exchange(Addr slot, UWord old, UWord word, Spot* spot);

extern UWord counting_wide_value[32 / sizeof(UWord)];

// The thread is about to give these pages up.
void counting_unmap(ThreadId tid, Addr start, Addr end);

// `variables` are the ended thread's own.
void counting_end_thread(ThreadId tid, Range variables);
