// SPDX-License-Identifier: GPL-2.0-or-later
// Walks the calling process, and compares the result with the workload's table.

#pragma once

#include "image/walkers/walk.h"

typedef struct {
   SizeT expected;
   SizeT invented;   // found, but not live
   SizeT missed;     // live, but taken for the allocator's own memory
   SizeT unread;     // live, and left as roots
   SizeT wrong_size; // not what malloc_usable_size says
} Comparison;

// What libc and libstdc++ have allocated for themselves.
void expect_block(Addr start);

void take_image(Image* image, const ImageThread* threads, SizeT n_threads);

// Blocks that `is_excused` accepts do not count as invented. Sizes are compared only if it is NULL.
Comparison compare(const HeapWalk* walk, Bool (*is_excused)(Addr start));

// Prints a JSON object on a line.
void print_result(const HChar* name, const HeapWalk* walk, Comparison comparison);

// For the fuzzer: the Image, then each Region with its path, its flags and its pages that are at hand.
void save_image(const Image* image, const HChar* path);

// Walks the heap at every `stride`-th instruction of so many calls. amd64 only.
void walk_in_mid_call(ULong seed, UInt n_calls, UInt stride);
