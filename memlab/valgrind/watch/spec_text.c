// SPDX-License-Identifier: GPL-2.0-or-later
// Reads the tokens of a spec, and words its refusals.

#include "watch/spec_text.h"

#include "platform/names.h"
#include "common/options/option_table.h"

#define NO_BREAK_SPACE "\xC2\xA0"

// How much of a long line a refusal shows on each side of the position.
enum { SHOWN_BYTES = 100, MESSAGE_CAPACITY = 600 };

static Bool ends_line(HChar character)
{
   return character == '\0' || character == '\n' || character == '\r';
}

HChar text_peek(SpecText* text)
{
   for (;;) {
      if (*text->at == ' ' || *text->at == '\t')
         text->at++;
      else if (VG_(strncmp)(text->at, NO_BREAK_SPACE, 2) == 0)
         text->at += 2;
      else if (*text->at == '#')
         text->at += VG_(strcspn)(text->at, "\r\n");
      else
         return *text->at;
   }
}

HChar text_peek_past_lines(SpecText* text)
{
   while (text_at_line_end(text) && *text->at)
      text->at++;
   return *text->at;
}

Bool text_at_line_end(SpecText* text)
{
   return ends_line(text_peek(text));
}

Bool text_take(SpecText* text, const HChar* token)
{
   SizeT length = VG_(strlen)(token);
   text_peek(text);
   if (VG_(strncmp)(text->at, token, length) != 0 ||
          (is_word_character(token[length - 1]) && is_word_character(text->at[length])))
      return False;
   text->at += length;
   return True;
}

void text_expect(SpecText* text, const HChar* token, const HChar* purpose)
{
   if (!text_take(text, token))
      text_refuse(text, "expected '%s' %s", token, purpose);
}

const HChar* text_between(const HChar* start, const HChar* end)
{
   HChar* copy = VG_(calloc)("memlab.spec", end - start + 1, 1);
   VG_(memcpy)(copy, start, end - start);
   const HChar* name = name_intern(copy);
   VG_(free)(copy);
   return name;
}

const HChar* text_take_word(SpecText* text, const HChar* more)
{
   text_peek(text);
   const HChar* start = text->at;
   while (is_word_character(*text->at) || (*text->at && text->at > start && VG_(strchr)(more, *text->at)))
      text->at++;
   return text->at > start ? text_between(start, text->at) : NULL;
}

UInt text_line_number(const SpecText* text)
{
   UInt number = 1;
   for (const HChar* at = text->start; at < text->at; at++)
      number += *at == '\n' || (*at == '\r' && at[1] != '\n');
   return number;
}

// Counts characters, and not the bytes of their UTF-8.
static UInt width_of(const HChar* start, const HChar* end)
{
   UInt width = 0;
   for (; start < end; start++)
      width += (*start & 0xC0) != 0x80;
   return width;
}

void text_refuse(const SpecText* text, const HChar* format, ...)
{
   HChar message[MESSAGE_CAPACITY];
   va_list arguments;
   va_start(arguments, format);
   VG_(vsnprintf)(message, sizeof message, format, arguments);
   va_end(arguments);

   const HChar* line = text->at;
   while (line > text->start && !ends_line(line[-1]))
      line--;
   const HChar* first = text->at - MIN_OF(text->at - line, SHOWN_BYTES);
   HChar shown[2 * SHOWN_BYTES + 1] = "";
   for (UInt i = 0; i < sizeof shown - 1 && !ends_line(first[i]); i++)
      shown[i] = (UChar)first[i] < ' ' ? (HChar)' ' : first[i];

   UInt column = width_of(line, text->at) + 1;
   Int mark = (Int)width_of(first, text->at) + 1;
   if (text->path)
      option_refuse(text->option, "%s:%u:%u: %s\n   %s\n   %*s", text->path, text_line_number(text), column,
         message, shown, mark, "^");
   option_refuse(text->option, "column %u: %s\n   %s\n   %*s", column, message, shown, mark, "^");
}
