// SPDX-License-Identifier: GPL-2.0-or-later
// Reads the numbers of unwind tables from memory that may be damaged or missing.

#pragma once

#include "core/base.h"

typedef struct Memory {
   // False if any byte cannot be read.
   Bool (*read)(struct Memory* memory, Addr address, void* into, SizeT size);
   UInt word_size;
} Memory;

Bool memory_read_word(Memory* memory, Addr address, UWord* word);

// A read that fails or passes `end` gives 0, sets `has_failed` and moves to the end. So a caller need check
// only once, after its last read.
typedef struct {
   Memory* memory;
   Addr at, end;
   Bool has_failed;
} Cursor;

void cursor_fail(Cursor* cursor);
void cursor_skip(Cursor* cursor, ULong bytes);

ULong cursor_unsigned(Cursor* cursor, UInt size);
Long cursor_signed(Cursor* cursor, UInt size);
ULong cursor_uleb(Cursor* cursor);
Long cursor_sleb(Cursor* cursor);

// An encoding of .eh_frame has a format in its low half, and says in its high half what the value adds to.
enum { ENCODING_FORMAT = 0x0f, ENCODING_FROM_HERE = 0x10 };

Addr cursor_encoded(Cursor* cursor, UInt encoding);
