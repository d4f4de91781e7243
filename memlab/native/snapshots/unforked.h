// SPDX-License-Identifier: GPL-2.0-or-later
// The memory that a fork does not copy: what the program has marked with MADV_DONTFORK or MADV_WIPEONFORK,
// and shared mappings, which would go on changing under the snapshot. Its pointers count like any others.

#pragma once

#include "image/model/image.h"

typedef struct {
   Range range;
   Bool is_left_out, is_wiped, is_shared;
   UChar* copy; // of a shared one, or NULL
} UnforkedRange;

typedef struct {
   VECTOR(UnforkedRange) ranges;
   UInt advice_count;
} Unforked;

// Before the halt, as it takes long in a big process.
void unforked_find(Unforked* unforked);

// Around the fork, while the threads are halted. The first gives False if the snapshot would lack memory.
// The second also frees everything.
Bool unforked_include(Unforked* unforked);
void unforked_restore(Unforked* unforked);

// Whether a shared mapping has no copy, so that the snapshot sees what the program does to it later.
Bool unforked_lacks_copy(const Unforked* unforked);

// In the snapshot.
void unforked_use_copies(const Unforked* unforked, Image* image);

// After each call of the program's to madvise.
void unforked_note_advice(Int advice);
