// SPDX-License-Identifier: GPL-2.0-or-later
// Small helpers for strings.

#include "core/support/text.h"

typedef struct {
   HChar* text;
   SizeT length, capacity;
} Buffer;

static void put_if_room(HChar character, void* context)
{
   Buffer* buffer = context;
   if (buffer->length + 1 < buffer->capacity)
      buffer->text[buffer->length++] = character;
}

SizeT text_format_list(HChar* text, SizeT capacity, const HChar* format, va_list arguments)
{
   Buffer buffer = {text, 0, capacity};
   host_format(put_if_room, &buffer, format, arguments);
   text[buffer.length] = '\0';
   return buffer.length;
}

SizeT text_format(HChar* text, SizeT capacity, const HChar* format, ...)
{
   va_list arguments;
   va_start(arguments, format);
   SizeT length = text_format_list(text, capacity, format, arguments);
   va_end(arguments);
   return length;
}

HChar* text_copy(const HChar* text)
{
   SizeT size = strlen(text) + 1;
   return memcpy(host_alloc(size), text, size);
}
