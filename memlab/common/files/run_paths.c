// SPDX-License-Identifier: GPL-2.0-or-later
// Which paths belong to this run.

#include "common/files/run_paths.h"

#include "core/support/text.h"

static VECTOR(const HChar*) patterns;

void run_paths_add(const HChar* pattern)
{
   vector_push(&patterns, pattern);
}

// Such as ".1234-2.0007" or ".exec1".
static Bool is_suffix(const HChar* text)
{
   while ((*text == '.' || *text == '-') && !text_equals(text, LIVE_SUFFIX)) {
      text += text_starts_with(text, ".exec") ? 5 : 1;
      if (!is_digit(*text))
         return False;
      while (is_digit(*text))
         text++;
   }
   return *text == '\0' || text_equals(text, LIVE_SUFFIX);
}

static Bool matches(const HChar* pattern, const HChar* path) // NOLINT(misc-no-recursion): once for each %
{
   for (; *pattern; pattern++, path++) {
      if (*pattern == '%' && *++pattern != '%') {
         while (is_digit(*path))
            if (matches(pattern + 1, ++path))
               return True;
         return False;
      }
      if (*pattern != *path)
         return False;
   }
   return is_suffix(path);
}

Bool run_paths_include(const HChar* path)
{
   vector_for_each (pattern, &patterns)
      if (matches(*pattern, path))
         return True;
   return False;
}
