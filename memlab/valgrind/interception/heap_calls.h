// SPDX-License-Identifier: GPL-2.0-or-later
// What happens when the program calls an allocator function.

#pragma once

#include "capture/hooks.h"
#include "common/allocators/entry_points.h"

// The stand-in for the function. It expects the entry as its data.
Replacement heap_calls_replacement(const EntryPoint* entry);
