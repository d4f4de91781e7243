// SPDX-License-Identifier: GPL-2.0-or-later
// Users' patterns, against libc's fnmatch.

#include "check.h"
#include "core/support/patterns.h"

#include <fnmatch.h>

static void fill(HChar* text, const HChar* alphabet, ULong* seed)
{
   for (ULong length = random_below(seed, 8); length > 0; length--)
      *text++ = alphabet[random_below(seed, strlen(alphabet))];
   *text = '\0';
}

int main(void)
{
   for (ULong trial = 0, seed = 0; trial < 100000; trial++) {
      HChar pattern[8];
      HChar text[8];
      fill(pattern, "ab*?", &seed);
      fill(text, "aab*", &seed);
      CHECK(wildcard_matches(pattern, text) == (fnmatch(pattern, text, 0) == 0));
   }
}
