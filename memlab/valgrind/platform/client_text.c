// SPDX-License-Identifier: GPL-2.0-or-later
// Reads a string that the program passed.

#include "platform/client_text.h"

#include "platform/system.h"

HChar* client_text_copy(Addr text, SizeT max_length)
{
   SizeT length = 0;
   while (length < max_length && system_is_readable(text + length, 1) && ((const HChar*)text)[length])
      length++;
   if (length == 0)
      return NULL;
   HChar* copy = VG_(calloc)("memlab.client_text", length + 1, 1);
   return VG_(memcpy)(copy, (const void*)text, length);
}
