// SPDX-License-Identifier: GPL-2.0-or-later
// Finds the object and the variable at an address, also in sections of which Valgrind keeps no symbols.

#pragma once

#include "platform/host.h"

#include "pub_tool_debuginfo.h"

// Before the program is loaded.
void data_symbols_start(void);

// Before the program runs, when only it and its loader are there.
void data_symbols_note_executable(void);
const DebugInfo* data_symbols_executable(void);

// The loaded object that has data there, or NULL.
const DebugInfo* data_symbols_object_at(Addr address);

// The interned, mangled name of the variable that has the address, and where it starts; or NULL.
const HChar* data_symbols_find(const DebugInfo* object, Addr address, Addr* start);

// Call it before the program runs again, since it may unload a library.
void data_symbols_forget(void);
