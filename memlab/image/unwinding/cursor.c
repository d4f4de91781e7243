// SPDX-License-Identifier: GPL-2.0-or-later
// Reads the numbers of unwind tables. All our CPUs are little-endian.

#include "image/unwinding/cursor.h"

enum { FORMAT_WORD, FORMAT_ULEB, FORMAT_2, FORMAT_4, FORMAT_8, FORMAT_IS_SIGNED = 8 };

Bool memory_read_word(Memory* memory, Addr address, UWord* word)
{
   *word = 0;
   return memory->read(memory, address, word, memory->word_size);
}

void cursor_fail(Cursor* cursor)
{
   cursor->has_failed = True;
   cursor->at = cursor->end;
}

void cursor_skip(Cursor* cursor, ULong bytes)
{
   if (cursor->at > cursor->end || bytes > cursor->end - cursor->at)
      cursor_fail(cursor);
   else
      cursor->at += bytes;
}

ULong cursor_unsigned(Cursor* cursor, UInt size)
{
   ULong value = 0;
   Addr start = cursor->at;
   cursor_skip(cursor, size);
   if (!cursor->has_failed && cursor->memory->read(cursor->memory, start, &value, size))
      return value;
   cursor_fail(cursor);
   return 0;
}

Long cursor_signed(Cursor* cursor, UInt size)
{
   UInt unused_bits = 64 - 8 * size;
   return (Long)(cursor_unsigned(cursor, size) << unused_bits) >> unused_bits;
}

static ULong read_leb(Cursor* cursor, Bool is_signed)
{
   ULong value = 0;
   for (UInt shift = 0; shift < 64; shift += 7) {
      ULong byte = cursor_unsigned(cursor, 1);
      value |= (byte & 0x7f) << shift;
      if (!(byte & 0x80))
         return is_signed && (byte & 0x40) ? value | ~0x7fULL << shift : value;
   }
   cursor_fail(cursor);
   return 0;
}

ULong cursor_uleb(Cursor* cursor)
{
   return read_leb(cursor, False);
}

Long cursor_sleb(Cursor* cursor)
{
   return (Long)read_leb(cursor, True);
}

Addr cursor_encoded(Cursor* cursor, UInt encoding)
{
   UInt format = encoding & ENCODING_FORMAT & ~FORMAT_IS_SIGNED;
   UInt base = encoding & ~ENCODING_FORMAT;
   if (format > FORMAT_8 || (base && base != ENCODING_FROM_HERE)) {
      cursor_fail(cursor);
      return 0;
   }
   Addr origin = base ? cursor->at : 0;
   Bool is_signed = (encoding & FORMAT_IS_SIGNED) != 0;
   if (format == FORMAT_ULEB)
      return origin + read_leb(cursor, is_signed);
   UInt size = format == FORMAT_WORD ? cursor->memory->word_size : 2U << (format - FORMAT_2);
   return origin + (is_signed ? (ULong)cursor_signed(cursor, size) : cursor_unsigned(cursor, size));
}
