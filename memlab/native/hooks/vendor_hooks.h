// SPDX-License-Identifier: GPL-2.0-or-later
// Hooks for any function in the table of entry points: those of jemalloc, tcmalloc and mimalloc.

#pragma once

#include "common/allocators/entry_points.h"
#include "native/hooks/dynamic.h"

// What the hooks need to know of one allocator library.
typedef struct {
   size_t (*usable_size)(void* block);
   Bool serves_malloc;
   // mimalloc's and jemalloc's, to learn which blocks go with a heap or an arena.
   Bool (*visit_heap)(void* heap, Bool visits_blocks, void* visitor, void* context);
   int (*name_to_mib)(const char* name, size_t* mib, size_t* length);
   int (*control_by_mib)(
      const size_t* mib, size_t length, void* out, size_t* out_size, void* in, size_t in_size);
} Vendor;

// False unless the object is such a library.
Bool vendor_recognize(const DynamicObject* object, Vendor* vendor);

// NULL if the function needs no hook, or if there are too many.
void* vendor_hook_for(const Vendor* vendor, const EntryPoint* entry, void* function);
