// SPDX-License-Identifier: GPL-2.0-or-later
// The size of each thread's local variables, and the names of the executable's.

#pragma once

#include "platform/range_map.h"

// Before the program is loaded.
void local_storage_start(void);

// Reads the objects. Call it before those below.
void local_storage_prepare(void);

// At least the size of the variables that lie next to the thread pointer.
SizeT local_storage_size(void);

// The interned, mangled name of the executable's variable at the offset, and where it starts; or NULL.
const HChar* local_storage_symbol(Addr offset, Addr* start);

// Where the executable's variables are.
Range local_storage_of_executable(Addr thread_pointer);
