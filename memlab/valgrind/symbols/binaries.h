// SPDX-License-Identifier: GPL-2.0-or-later
// Lists each executable and library that the program loads, with its build id.

#pragma once

#include "symbols/symbols.h"

#include "pub_tool_debuginfo.h"

void binaries_add(const DebugInfo* object);

// NULL if the object is.
const Binary* binary_of(const DebugInfo* object);
