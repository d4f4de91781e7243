// SPDX-License-Identifier: GPL-2.0-or-later
// The executables and libraries that the program has loaded, and their functions by name.

#pragma once

#include "core/support/word_map.h"

#include "pub_tool_debuginfo.h"

typedef struct {
   const HChar* name; // mangled
   Addr start;
   SizeT size;
   Bool is_global;
} FunctionSymbol;

typedef void (*SymbolVisitor)(const FunctionSymbol* symbol, void* context);

// Visits each name of each function, aliases included.
void objects_for_each_function(const DebugInfo* object, SymbolVisitor visit, void* context);

// Whether its soname matches a pattern with * and ?.
Bool object_is_named(const DebugInfo* object, const HChar* pattern);

// Either callback may be NULL. An unloaded object's symbols can still be read during its callback.
void objects_subscribe(void (*on_loaded)(const DebugInfo* object), void (*on_unloaded)(Addr start, Addr end));

// For the memory events of Valgrind.
void objects_look_for_new(void);
void objects_note_unmapped(Addr start, Addr end);
