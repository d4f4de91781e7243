// SPDX-License-Identifier: GPL-2.0-or-later
// A mirror is a mapping of ours that takes the copy of a stretch of the other process's addresses.

#pragma once

#include "inspector/copying/survey.h"

typedef struct {
   Range range;
   UChar* bytes;
} Mirror;

typedef VECTOR(Mirror) Mirrors;

// Gives every readable region its `bytes`, in an existing mirror if it fits into one.
void mirrors_place(Mirrors* mirrors, Survey* survey);

// Makes the pages for the copy resident, which would otherwise take most of the pause.
void mirrors_warm(const Survey* survey, SizeT page_size);

static inline UChar* run_bytes(const Survey* survey, const Run* run)
{
   const Region* region = &survey->mappings.items[run->mapping].region;
   return (UChar*)region->bytes + (run->start - region->start);
}
