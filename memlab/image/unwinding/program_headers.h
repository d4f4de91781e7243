// SPDX-License-Identifier: GPL-2.0-or-later
// Reads the program headers of a loaded object from memory.

#pragma once

#include "image/unwinding/rules.h"

typedef struct {
   Memory* memory;
   Addr first;
   UInt count;
   Addr bias;
} ProgramHeaders;

typedef struct {
   UInt type, flags; // as in <elf.h>
   Addr start, end;  // with the bias. The end is that of the part that comes from the file
} Segment;

// `header` is where the start of the file is mapped.
Bool program_headers_open(Memory* memory, Addr header, ProgramHeaders* headers);

// An unreadable one has the type PT_NULL.
Segment program_headers_get(const ProgramHeaders* headers, UInt index);

UnwindTables program_headers_tables(const ProgramHeaders* headers);
