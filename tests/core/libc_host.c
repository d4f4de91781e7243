// SPDX-License-Identifier: GPL-2.0-or-later
// What core/base.h asks of a host, on top of libc. The sanitizers see all memory that comes from here.

#define _GNU_SOURCE

#include <stdio.h>
#include <stdlib.h>

#include "core/base.h"

static void* or_abort(void* memory)
{
   if (!memory)
      abort();
   return memory;
}

void* host_alloc(SizeT bytes)
{
   return or_abort(calloc(1, bytes ? bytes : 1));
}

void* host_resize(void* memory, SizeT bytes)
{
   return or_abort(realloc(memory, bytes));
}

void host_free(void* memory)
{
   free(memory);
}

void* host_alloc_forever(SizeT bytes)
{
   return or_abort(malloc(bytes));
}

void* host_map(SizeT bytes)
{
   return host_alloc(bytes);
}

void host_unmap(void* memory, SizeT bytes)
{
   free(memory);
}

void host_sort(void* items, SizeT count, SizeT item_size, Int (*compare)(const void* a, const void* b))
{
   if (count > 0)
      qsort(items, count, item_size, compare);
}

void host_format(CharacterSink put, void* context, const HChar* format, va_list arguments)
{
   char* text;
   int length = vasprintf(&text, format, arguments);
   if (length < 0)
      abort();
   for (int i = 0; i < length; i++)
      put(text[i], context);
   free(text);
}

void host_log(const HChar* format, ...)
{
   va_list arguments;
   va_start(arguments, format);
   (void)vprintf(format, arguments);
   va_end(arguments);
}

void host_fail(const HChar* file, Int line, const HChar* message)
{
   (void)fprintf(stderr, "%s:%d: assertion failed: %s\n", file, line, message);
   abort();
}
