// SPDX-License-Identifier: GPL-2.0-or-later
// Random calls of the allocator, and a table of the blocks that they leave.

#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { N_SLOTS = 1 << 14, MAX_WORKERS = 8 };

typedef struct {
   uint64_t random;
   size_t n_slots;     // it uses the first so many
   bool is_plain;      // makes no huge blocks, and writes nothing into any
   int jemalloc_flags; // if not 0, some blocks come from mallocx
} Worker;

// Any worker may free any block. A slot is NULL while its block is being allocated or freed.
extern void* slots[N_SLOTS];

uint64_t next_random(uint64_t* state);

void make_call(Worker* worker);

// Only jemalloc has these.
int mallctl(const char* name, void* old, size_t* old_size, void* new, size_t new_size) __attribute__((weak));
void* mallocx(size_t size, int flags) __attribute__((weak));
void dallocx(void* block, int flags) __attribute__((weak));
