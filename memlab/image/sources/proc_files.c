// SPDX-License-Identifier: GPL-2.0-or-later
// Reads the text files of /proc.

#include "image/sources/proc_files.h"

#include <linux/fcntl.h>

#include "common/system/calls.h"

Int proc_open(Int folder, const HChar* name)
{
   return (Int)SYSTEM_CALL(openat, folder, name, O_RDONLY | O_CLOEXEC | O_LARGEFILE);
}

HChar* proc_read(Int folder, const HChar* name, SizeT* length)
{
   Int file = proc_open(folder, name);
   if (file < 0)
      return NULL;
   VECTOR(HChar) text = {0};
   long got;
   do {
      vector_reserve(&text, text.count + 4096);
      got = SYSTEM_CALL(read, file, text.items + text.count, text.capacity - text.count - 1);
      text.count += MAX_OF(got, 0);
   } while (got > 0);
   SYSTEM_CALL(close, file);
   text.items[text.count] = '\0';
   if (length)
      *length = text.count;
   if (got < 0)
      vector_free(&text);
   return text.items;
}

const HChar* proc_field(const HChar* text, const HChar* key)
{
   while (text && !text_starts_with(text, key)) {
      text = strchr(text, '\n');
      text = text ? text + 1 : NULL;
   }
   if (!text)
      return NULL;
   for (text += strlen(key); *text == ' ' || *text == '\t';)
      text++;
   return text;
}

ULong proc_number(const HChar** text, UInt base)
{
   for (ULong number = 0;; ++*text) {
      if (is_digit(**text))
         number = number * base + (**text - '0');
      else if (base == 16 && **text >= 'a' && **text <= 'f')
         number = number * base + (**text - 'a' + 10);
      else
         return number;
   }
}

ULong proc_number_field(const HChar* text, const HChar* key)
{
   const HChar* value = proc_field(text, key);
   return value ? proc_number(&value, 10) : 0;
}

ULong proc_signal_set(const HChar* status, const HChar* key)
{
   const HChar* digits = proc_field(status, key);
   return digits ? proc_number(&digits, 16) : 0;
}
