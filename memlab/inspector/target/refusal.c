// SPDX-License-Identifier: GPL-2.0-or-later
// Prints messages for the user.

#include "inspector/target/refusal.h"

#include <stdio.h>
#include <unistd.h>

// A path or a program's name may hold a newline.
static void print_line(const HChar* format, va_list arguments)
{
   HChar line[8192];
   vsnprintf(line, sizeof line, format, arguments);
   for (HChar* at = line; *at; at++)
      *at = (HChar)(*at == '\n' ? '?' : *at);
   fprintf(stderr, "%s\n", line);
}

void remark(const HChar* format, ...)
{
   va_list arguments;
   va_start(arguments, format);
   print_line(format, arguments);
   va_end(arguments);
}

void refuse(const HChar* format, ...)
{
   va_list arguments;
   va_start(arguments, format);
   print_line(format, arguments);
   va_end(arguments);
   _exit(STATUS_REFUSED);
}

void refuse_for_now(const HChar* format, ...)
{
   va_list arguments;
   va_start(arguments, format);
   print_line(format, arguments);
   va_end(arguments);
   _exit(STATUS_NOT_NOW);
}

void refuse_as_gone(Int pid)
{
   remark("process %d has ended", pid);
   _exit(STATUS_GONE);
}
