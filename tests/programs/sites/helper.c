// SPDX-License-Identifier: GPL-2.0-or-later
// A library whose functions only allocate for their callers.
#include <stdlib.h>
#include <string.h>

static inline __attribute__((always_inline)) void* take(size_t size)
{
   return calloc(1, size);
}

void* buffer_new(size_t size)
{
   return take(size);
}

char* text_copy(const char* text)
{
   return strdup(text);
}
