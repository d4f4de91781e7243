// SPDX-License-Identifier: GPL-2.0-or-later
// The one way to write a file: buffered, and under its final name only once it is whole.

#pragma once

#include "platform/host.h"

enum { OUT_BUFFER_SIZE = 64 << 10 };

typedef struct {
   UInt n_buffered;
   Int fd;
   UWord error;      // the first errno met
   HChar* path;      // as the user knows it
   HChar* target;    // after symbolic links
   HChar* temporary; // NULL when writing in place
   HChar buffer[OUT_BUFFER_SIZE];
} OutFile;

// Whether the path leads to a pipe, a device or an open descriptor, which is written in place.
Bool out_is_stream(const HChar* path);

// Whether a file could be written there. Gives 0 or an errno.
UWord out_try_path(const HChar* path);

// Gives NULL after saying why, if the file cannot be made.
OutFile* out_open_path(const HChar* path);

// Gives the file's path, to be freed with VG_(free); or NULL after saying what went wrong.
HChar* out_close(OutFile* file);

// Gives a file that was written earlier another name, if it is still there. A link to it stays a link.
void out_rename(const HChar* path, const HChar* new_path);

// For a file that is kept open and grows in place. The first sets `fd`, and gives 0 or an errno.
UWord out_open_descriptor(OutFile* file, const HChar* path, Int flags);
void out_report_failure(const OutFile* file);

void out_flush(OutFile* file);

ALWAYS_INLINE void out_char(OutFile* file, HChar character)
{
   if (UNLIKELY(file->n_buffered == OUT_BUFFER_SIZE))
      out_flush(file);
   file->buffer[file->n_buffered++] = character;
}

void out_text(OutFile* file, const HChar* text);
void out_number(OutFile* file, ULong number);
void out_printf(OutFile* file, const HChar* format, ...) PRINTF_CHECK(2, 3);
