// SPDX-License-Identifier: GPL-2.0-or-later
// Parses a core file, from the kernel or from gcore. It opens no other file, and trusts nothing.

#pragma once

#include "image/model/image.h"

// A mapping that the core file has a header for.
typedef struct {
   Range range;
   UInt flags;   // PF_R, PF_W and PF_X
   ULong offset; // in the core file
   ULong dumped; // so many bytes from its start were to be written
   ULong stored; // and so many of those are there
} Segment;

// A mapping of a file, from the NT_FILE note.
typedef struct {
   Range range;
   ULong offset;
   const HChar* path; // inside the core file
} FileMapping;

typedef struct {
   const UChar* bytes;
   ULong size;
   Image image;                 // with its CPU, its page size and its threads
   VECTOR(Segment) segments;    // in order of address
   VECTOR(FileMapping) files;   // likewise
   ULong missing_bytes;         // what a truncated file lacks
   Int pid, parent_pid, signal; // `signal` is 0 or SIGSTOP for gcore
   HChar command[81];           // as much as the kernel keeps
   Addr program_headers, vdso, stack;
} CoreFile;

// Gives NULL, or why the bytes are of no use, in words that follow the file's name. Free it in both cases.
const HChar* core_file_parse(CoreFile* core, const UChar* bytes, ULong size);

void core_file_free(CoreFile* core);
