// SPDX-License-Identifier: GPL-2.0-or-later
// Interned strings.

#include "core/support/names.h"

#include "core/support/word_map.h"

typedef struct Name {
   struct Name* same_hash;
   UInt number;
   HChar text[];
} Name;

static WordMap names_by_hash;
static UInt n_names;

const HChar* name_intern(const HChar* text)
{
   ULong hash = 0;
   SizeT length = 0;
   for (; text[length]; length++)
      hash = hash_step(hash, (UChar)text[length]);

   Name** first = (Name**)word_map_slot(&names_by_hash, hash_word(hash) | 1);
   for (Name* name = *first; name; name = name->same_hash)
      if (VG_(strcmp)(name->text, text) == 0)
         return name->text;

   Name* name = VG_(malloc)("memlab.name", sizeof(Name) + length + 1);
   name->same_hash = *first;
   name->number = ++n_names;
   VG_(memcpy)(name->text, text, length + 1);
   *first = name;
   return name->text;
}

UInt name_number(const HChar* interned)
{
   return ((const Name*)(interned - offsetof(Name, text)))->number;
}
