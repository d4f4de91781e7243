// SPDX-License-Identifier: GPL-2.0-or-later
// Matches texts against patterns.

#include "core/support/patterns.h"

// From inside a choice, finds the comma or the brace that ends it.
static const HChar* end_of_choice(const HChar* at)
{
   for (UInt depth = 0; depth > 0 || (*at != ',' && *at != '}'); at++)
      depth += (*at == '{') - (*at == '}');
   return at;
}

static Bool is_in_word(HChar character)
{
   HChar letter = lower_case(character);
   return (letter >= 'a' && letter <= 'z') || is_digit(character) || character == '_' || character == '-';
}

// NOLINTNEXTLINE(misc-no-recursion): each level takes a sign off the pattern
Bool pattern_matches(const HChar* pattern, const HChar* text)
{
   for (;; pattern++) {
      switch (*pattern) {
      case '\0':
         return *text == '\0';
      case '*':
         while (pattern[1] && !pattern_matches(pattern + 1, text))
            if (!*text++)
               return False;
         return True;
      case '%':
         while (is_in_word(*text))
            if (pattern_matches(pattern + 1, ++text))
               return True;
         return False;
      case '{':
         for (; *pattern != '}'; pattern = end_of_choice(pattern + 1))
            if (pattern_matches(pattern + 1, text))
               return True;
         return False;
      case ',':
      case '}':
         // One choice has matched, so the others are skipped.
         while (*pattern != '}')
            pattern = end_of_choice(pattern + 1);
         break;
      default:
         if (!*text || (*pattern != '?' && *pattern != *text))
            return False;
         text++;
      }
   }
}

// After a mismatch, only the latest star needs to take one more character.
Bool wildcard_matches(const HChar* pattern, const HChar* text)
{
   const HChar* after_star = NULL;
   const HChar* star_end = NULL;
   while (*text) {
      if (*pattern == '*') {
         after_star = ++pattern;
         star_end = text;
      } else if (*pattern == '?' || *pattern == *text) {
         pattern++;
         text++;
      } else if (after_star) {
         pattern = after_star;
         text = ++star_end;
      } else {
         return False;
      }
   }
   while (*pattern == '*')
      pattern++;
   return *pattern == '\0';
}
