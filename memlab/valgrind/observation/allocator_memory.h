// SPDX-License-Identifier: GPL-2.0-or-later
// Which memory belongs to the program's own allocator. It is listed in scanning/scanning.h's
// `program_allocator`.

#pragma once

#include "capture/mapping_calls.h"
#include "capture/objects.h"

void allocator_memory_start(void);

void allocator_memory_note_function(const FunctionSymbol* symbol, Bool is_in_vendor_library);

// Gives whether the change is the allocator's. `is_in_call` tells that the thread is known to be inside it.
Bool allocator_memory_apply(ThreadId tid, const MappingChange* change, Bool is_in_call);
