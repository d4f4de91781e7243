// SPDX-License-Identifier: GPL-2.0-or-later
// Valgrind's messages and its exit, turned into a refusal that a fuzz target survives.

#include "fuzzing.h"

#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static jmp_buf refusal;
static HChar message[16 << 10];
static ULong counts[2];

void fuzz_fail(const HChar* file, Int line, const HChar* condition)
{
   (void)fprintf(stderr, "%s:%d: failed: %s\n", file, line, condition);
   abort();
}

const HChar* fuzz_text(const uint8_t* data, SizeT size)
{
   static HChar* text;
   free(text);
   text = strndup((const HChar*)data, size);
   return text;
}

Bool fuzz_accepts(void (*parse)(const HChar* text), const HChar* text)
{
   message[0] = '\0';
   if (setjmp(refusal)) {
      REQUIRE(message[0]);
      return False;
   }
   parse(text);
   return True;
}

void fuzz_count(Bool accepted)
{
   counts[accepted]++;
}

__attribute__((destructor)) static void print_counts(void)
{
   (void)fprintf(stderr, "accepted %llu, refused %llu\n", counts[True], counts[False]);
}

UInt VG_(vsnprintf)(HChar* text, Int capacity, const HChar* format, va_list arguments)
{
   return vsnprintf(text, capacity, format, arguments);
}

UInt VG_(sprintf)(HChar* text, const HChar* format, ...)
{
   va_list arguments;
   va_start(arguments, format);
   int length = vsprintf(text, format, arguments);
   va_end(arguments);
   return length;
}

UInt VG_(fmsg)(const HChar* format, ...)
{
   va_list arguments;
   va_start(arguments, format);
   int length = vsnprintf(message, sizeof message, format, arguments);
   va_end(arguments);
   return length;
}

void VG_(fmsg_bad_option)(const HChar* option, const HChar* format, ...)
{
   va_list arguments;
   va_start(arguments, format);
   (void)vsnprintf(message, sizeof message, format, arguments);
   va_end(arguments);
   longjmp(refusal, 1);
}

void VG_(exit)(Int status)
{
   REQUIRE(status == 1);
   longjmp(refusal, 1);
}

void VG_(tool_panic)(const HChar* reason)
{
   fuzz_fail("panic", 0, reason);
}
