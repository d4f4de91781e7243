// SPDX-License-Identifier: GPL-2.0-or-later
// Writes users' text so that it cannot break a line-based format.

#include "core/writers/user_text.h"

UInt utf8_length(const HChar* text)
{
   const UChar* bytes = (const UChar*)text;
   if (bytes[0] < 0x80)
      return 1;
   if (bytes[0] < 0xC2 || bytes[0] > 0xF4)
      return 0;
   UInt length = bytes[0] < 0xE0 ? 2 : bytes[0] < 0xF0 ? 3 : 4;
   // The second byte's range rules out overlong forms, surrogates and what lies beyond Unicode.
   UChar low = bytes[0] == 0xE0 ? 0xA0 : bytes[0] == 0xF0 ? 0x90 : 0x80;
   UChar high = bytes[0] == 0xED ? 0x9F : bytes[0] == 0xF4 ? 0x8F : 0xBF;
   for (UInt i = 1; i < length; i++, low = 0x80, high = 0xBF)
      if (bytes[i] < low || bytes[i] > high)
         return 0;
   return length;
}

void out_one_line(Out* out, const HChar* text, const HChar* hash)
{
   while (*text) {
      UInt length = utf8_length(text);
      if (length == 0 || (UChar)*text < ' ' || *text == '\x7F') {
         out_printf(out, "\\x%02x", (UChar)*text++);
      } else if (*text == '#') {
         out_text(out, hash);
         text++;
      } else {
         while (length-- > 0)
            out_char(out, *text++);
      }
   }
}

void out_command(Out* out, const Texts* command, const HChar* hash)
{
   vector_for_each (word, command) {
      if (word != command->items)
         out_char(out, ' ');
      out_one_line(out, *word, hash);
   }
}
