// SPDX-License-Identifier: GPL-2.0-or-later
// The vendors' allocators, which have an interface of their own beside malloc, and whether a program uses it.

#pragma once

#include "platform/host.h"

#include "pub_tool_debuginfo.h"

typedef enum { VENDOR_NONE, VENDOR_JEMALLOC, VENDOR_TCMALLOC, VENDOR_MIMALLOC, N_VENDORS } Vendor;

// Before the program can change its environment.
void vendors_start(void);

// The vendor whose own interface has this symbol. malloc and its kin are nobody's own.
Vendor vendor_of_name(const HChar* symbol);

// Whether the object is the allocator's own library, and not a program or library that has it linked in.
Bool vendor_is_alone_in(const DebugInfo* object);

// Whether the allocator in `object` must run for real, because the program may use its interface. If so, the
// log says why. With `needs_proof`, it is not enough that the program could load a library or look up a
// symbol.
Bool vendor_must_run(Vendor vendor, const DebugInfo* object, Bool came_late, Bool needs_proof);
