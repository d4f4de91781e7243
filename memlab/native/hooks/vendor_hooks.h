// SPDX-License-Identifier: GPL-2.0-or-later
// Hooks for any function in the table of entry points: those of jemalloc, tcmalloc and mimalloc.

#pragma once

#include "common/allocators/entry_points.h"
#include "native/hooks/dynamic.h"

// What the hooks need to know of one allocator library.
typedef struct {
   size_t (*usable_size)(void* block);
   // mimalloc's, to learn which blocks go when a heap is destroyed.
   Bool (*visit_heap)(void* heap, Bool visits_blocks, void* visitor, void* context);
} Vendor;

// False unless the object is such a library.
Bool vendor_recognize(const DynamicObject* object, Vendor* vendor);

// NULL if the function needs no hook, or if there are too many.
void* vendor_hook_for(const Vendor* vendor, const EntryPoint* entry, void* function);
