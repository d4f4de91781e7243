// SPDX-License-Identifier: GPL-2.0-or-later
// A cursor over the text of a spec file or of one option, which knows its position for a refusal.

#pragma once

#include "platform/host.h"

// It may be copied, to remember a position. The text must last.
typedef struct {
   const HChar* option; // as the user gave it
   const HChar* path;   // NULL if the text is the option itself
   const HChar* start;
   const HChar* at;
} SpecText;

// Skips blanks and a comment, but not the end of the line. Gives the next character.
HChar text_peek(SpecText* text);

// Skips the ends of lines too.
HChar text_peek_past_lines(SpecText* text);

Bool text_at_line_end(SpecText* text);

// Takes the token if it comes next. A word matches only as a whole.
Bool text_take(SpecText* text, const HChar* token);

// The same, and refuses anything else. `purpose` is such as "after the field's name".
void text_expect(SpecText* text, const HChar* token, const HChar* purpose);

// Takes a name made of letters, digits, underscores and `more`. Gives it interned, or NULL if there is none.
const HChar* text_take_word(SpecText* text, const HChar* more);

// What lies between two positions, interned.
const HChar* text_between(const HChar* start, const HChar* end);

UInt text_line_number(const SpecText* text);

static inline Bool is_word_character(HChar character)
{
   return VG_(isdigit)(character) || character == '_' ||
      ((character | 0x20) >= 'a' && (character | 0x20) <= 'z');
}

// Stops before the program starts, and shows the line with a mark under the position.
__attribute__((noreturn)) void text_refuse(const SpecText* text, const HChar* format, ...) PRINTF_CHECK(2, 3);
