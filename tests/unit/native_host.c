// SPDX-License-Identifier: GPL-2.0-or-later
// platform/host.h on top of libc, so that the tool's algorithms can run under the sanitizers.
// Strings, sorting and trees come from Valgrind's own library, which needs no more than this.

#include "platform/host.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void* VG_(malloc)(const HChar* tag, SizeT size)
{
   return malloc(size);
}

void* VG_(calloc)(const HChar* tag, SizeT count, SizeT size)
{
   return calloc(count, size);
}

void* VG_(realloc)(const HChar* tag, void* memory, SizeT size)
{
   return realloc(memory, size);
}

void VG_(free)(void* memory)
{
   free(memory);
}

void* VG_(perm_malloc)(SizeT size, Int alignment)
{
   return malloc(size);
}

HChar* VG_(strdup)(const HChar* tag, const HChar* text)
{
   return strdup(text);
}

UInt VG_(snprintf)(HChar* text, Int capacity, const HChar* format, ...)
{
   va_list arguments;
   va_start(arguments, format);
   int length = vsnprintf(text, capacity, format, arguments);
   va_end(arguments);
   return length;
}

void VG_(assert_fail)(Bool is_core, const HChar* condition, const HChar* file, Int line,
   const HChar* function, const HChar* format, ...)
{
   (void)fprintf(stderr, "%s:%d: assertion failed: %s\n", file, line, condition);
   abort();
}

// Valgrind's own parts refer to these three.

void VG_(vcbprintf)(
   void (*sink)(HChar character, void* context), void* context, const HChar* format, va_list arguments)
{
   HChar text[1024];
   (void)vsnprintf(text, sizeof text, format, arguments);
   for (const HChar* at = text; *at; at++)
      sink(*at, context);
}

void VG_(debugLog)(Int level, const HChar* module, const HChar* format, ...);
void VG_(debugLog)(Int level, const HChar* module, const HChar* format, ...)
{
   (void)fputs(format, stderr);
}

void VG_(exit_now)(Int status);
void VG_(exit_now)(Int status)
{
   abort();
}
