// SPDX-License-Identifier: GPL-2.0-or-later
// Memory whose words must not count as pointers, and heap memory that may not be safe to read.

#pragma once

#include "platform/range_map.h"

// What the program has declared inaccessible, and freed pool chunks.
extern RangeMap inaccessible_memory;

// Where the program has turned address errors off. Memcheck does not scan there either.
extern RangeMap unchecked_memory;

// Pages of the allocator's that the program has protected, unmapped or mapped over.
extern RangeMap tampered_memory;

// Read-only, yet roots: where a static glibc keeps what it allocated at start-up.
extern RangeMap sealed_memory;

void hidden_note_tampering(Addr start, Addr end);

// Forgets all about a range whose memory is freed or replaced, and repairs any tampered pages in it.
void hidden_forget_block(Addr start, Addr end);
void hidden_forget_mapping(Addr start, Addr end);

static inline Bool hidden_any(void)
{
   return (inaccessible_memory.count | tampered_memory.count) != 0;
}
