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
   HChar letter = VG_(tolower)(character);
   return (letter >= 'a' && letter <= 'z') || VG_(isdigit)(character) || character == '_' || character == '-';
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
