// SPDX-License-Identifier: GPL-2.0-or-later
// What an object's symbols tell about the allocator in it.

#pragma once

#include "capture/objects.h"
#include "common/allocators/entry_points.h"
#include "interception/vendors.h"
#include "platform/range_map.h"

typedef struct {
   FunctionSymbol symbol;
   const EntryPoint* entry;
   Vendor vendor;             // whose function it is
   Bool is_in_vendor_library; // whose code is all the allocator's
} AllocatorFunction;

typedef VECTOR(AllocatorFunction) Functions;

typedef struct {
   const DebugInfo* object;
   Range code;          // tcmalloc has its malloc outside the text section
   Functions functions; // by address, and among aliases the best description first
   UInt vendors;        // the set of those whose allocator it contains
   Bool has_mallocx, has_mallctl;
   Bool has_malloc;
   Bool has_libc;
   Bool has_glibc_malloc;
   Bool is_musl;
   Bool has_cxx_runtime;
   Bool is_cxx_library;
   Addr main;
   Vendor malloc_vendor; // whose the functions with standard names are
   Bool came_late;       // after the first allocation
} Survey;

// Free its functions.
Survey survey_object(const DebugInfo* object);
