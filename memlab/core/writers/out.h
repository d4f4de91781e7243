// SPDX-License-Identifier: GPL-2.0-or-later
// Buffered output. The host decides where it goes, and deals with errors.

#pragma once

#include "core/base.h"

enum { OUT_BUFFER_SIZE = 64 << 10 };

typedef struct Out {
   UInt n_buffered;
   void (*flush)(struct Out* out); // empties the buffer. The host calls it once more at the end
   HChar buffer[OUT_BUFFER_SIZE];
} Out;

ALWAYS_INLINE void out_char(Out* out, HChar character)
{
   if (UNLIKELY(out->n_buffered == OUT_BUFFER_SIZE))
      out->flush(out);
   out->buffer[out->n_buffered++] = character;
}

void out_text(Out* out, const HChar* text);
void out_number(Out* out, ULong number);
void out_printf(Out* out, const HChar* format, ...) LIKE_PRINTF(2);
