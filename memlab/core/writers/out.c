// SPDX-License-Identifier: GPL-2.0-or-later
// Writes text and numbers to a buffer.

#include "core/writers/out.h"

void out_text(Out* out, const HChar* text)
{
   while (*text)
      out_char(out, *text++);
}

void out_number(Out* out, ULong number)
{
   HChar digits[20];
   UInt count = 0;
   do
      digits[count++] = (HChar)('0' + number % 10);
   while ((number /= 10) > 0);
   while (count > 0)
      out_char(out, digits[--count]);
}

static void put_character(HChar character, void* out)
{
   out_char(out, character);
}

void out_printf(Out* out, const HChar* format, ...)
{
   va_list arguments;
   va_start(arguments, format);
   host_format(put_character, out, format, arguments);
   va_end(arguments);
}
