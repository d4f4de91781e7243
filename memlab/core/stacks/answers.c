// SPDX-License-Identifier: GPL-2.0-or-later
// Asks the analyser, and takes its answer apart.

#include "core/stacks/answers.h"

enum { LONGEST_REQUEST = 1024 };

Answer analyser_ask(Symbols* symbols, const HChar* format, ...)
{
   HChar request[LONGEST_REQUEST];
   va_list arguments;
   va_start(arguments, format);
   SizeT length = text_format_list(request, sizeof request - 1, format, arguments);
   va_end(arguments);
   if (!symbols->ask || strchr(request, '\n'))
      return (Answer){0};
   memcpy(request + length, "\n", sizeof "\n");
   return (Answer){symbols->names, symbols->ask(request)};
}

Bool binary_has_debug_information(Symbols* symbols, const Binary* binary)
{
   if (!binary || binary->is_runtime)
      return False;
   Binary* first = symbols->binaries.items[binary->file];
   if (!first->was_asked) {
      first->was_asked = True;
      Answer answer = analyser_ask(symbols, "status\t%u", first->file);
      first->has_debug_information = answer_next_row(&answer) && text_equals(answer.kind, "debug");
   }
   return first->has_debug_information;
}

// Gives the text up to the separator, and leaves `*rest` after it, or NULL if there is none.
static HChar* cut(HChar** rest, HChar separator)
{
   HChar* part = *rest;
   *rest = part ? strchr(part, separator) : NULL;
   if (*rest)
      *(*rest)++ = '\0';
   return part;
}

Bool answer_next_row(Answer* answer)
{
   answer->fields = cut(&answer->rows, '\n');
   answer->kind = cut(&answer->fields, '\t');
   return answer->kind && answer->kind[0];
}

const HChar* answer_text(Answer* answer)
{
   const HChar* text = cut(&answer->fields, '\t');
   return text && text[0] ? names_intern(answer->names, text) : NULL;
}

Long answer_number(Answer* answer)
{
   const HChar* text = cut(&answer->fields, '\t');
   Bool is_negative = text && text[0] == '-';
   ULong number = 0;
   for (const HChar* digit = text ? text + is_negative : ""; *digit >= '0' && *digit <= '9'; digit++)
      number = number * 10 + (*digit - '0');
   return (Long)(is_negative ? 0 - number : number);
}
