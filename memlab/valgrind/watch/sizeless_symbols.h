// SPDX-License-Identifier: GPL-2.0-or-later
// Functions whose symbols have no size, which Valgrind leaves out. All of libGLESv2's entry points are such.

#pragma once

#include "capture/objects.h"

// Reads them from the object's file. One that cannot be read has none.
void sizeless_symbols_for_each(const DebugInfo* object, SymbolVisitor visit, void* context);
