// SPDX-License-Identifier: GPL-2.0-or-later
// The allocator that serves the program.

#pragma once

#include "image/model/image.h"
#include "native/hooks/hooks.h"
#include "native/threads/threads.h"

#define EXPORTED __attribute__((visibility("default")))

// For a stock of small functions. X gets octal digits that start with those of `n`.
#define FOR_8(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define FOR_64(X, n) \
   FOR_8(X, n##0)    \
   FOR_8(X, n##1) FOR_8(X, n##2) FOR_8(X, n##3) FOR_8(X, n##4) FOR_8(X, n##5) FOR_8(X, n##6) FOR_8(X, n##7)

// A function is NULL until the hooks have started, and if the program has none of that name.
typedef struct {
   void* (*malloc)(size_t size);
   void (*free)(void* block);
   void* (*calloc)(size_t count, size_t size);
   void* (*realloc)(void* block, size_t size);
   void* (*reallocarray)(void* block, size_t count, size_t size);
   void* (*memalign)(size_t alignment, size_t size);
   void* (*aligned_alloc)(size_t alignment, size_t size);
   int (*posix_memalign)(void** result, size_t alignment, size_t size);
   void* (*valloc)(size_t size);
   void* (*pvalloc)(size_t size);
   size_t (*malloc_usable_size)(void* block); // only if it is of the same object as malloc

   SizeT least_room; // that any block has
   Bool is_bound;
   Bool is_glibc;
} RealAllocator;

extern HIDDEN RealAllocator real;

typedef struct {
   const HChar* symbol;
   void* hook;
   void** real;
} FixedHook;

void hook_free(void* block);

// Each ends with a row of zeros. The library exports the first, and the others only replace a definition
// that the program has.
extern const FixedHook malloc_hooks[], operator_hooks[], mapping_hooks[];

// Of the allocators that are libraries of their own.
extern Ranges vendors_code;
