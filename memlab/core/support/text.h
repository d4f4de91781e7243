// SPDX-License-Identifier: GPL-2.0-or-later
// Small helpers for strings.

#pragma once

#include "core/support/vector.h"

typedef VECTOR(const HChar*) Texts;

// As snprintf, but these give the length of what was stored. `capacity` is at least 1.
SizeT text_format(HChar* text, SizeT capacity, const HChar* format, ...) LIKE_PRINTF(3);
SizeT text_format_list(HChar* text, SizeT capacity, const HChar* format, va_list arguments);

// Free the copy with host_free.
HChar* text_copy(const HChar* text);

static inline Bool text_equals(const HChar* a, const HChar* b)
{
   return strcmp(a, b) == 0;
}

static inline Bool text_starts_with(const HChar* text, const HChar* prefix)
{
   return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline Bool is_digit(HChar character)
{
   return character >= '0' && character <= '9';
}

static inline HChar lower_case(HChar character)
{
   return character >= 'A' && character <= 'Z' ? (HChar)(character - 'A' + 'a') : character;
}
