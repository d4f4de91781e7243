// SPDX-License-Identifier: GPL-2.0-or-later
// Looks up the names of code addresses in Valgrind's debug information, inlined functions included.

#pragma once

#include "core/stacks/stacks.h"
#include "platform/names.h"

#include "pub_tool_debuginfo.h"

extern Symbols all_symbols;

// Once the options are known.
void symbols_start(void);

void symbols_note_loaded(const DebugInfo* object);
