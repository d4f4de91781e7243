// SPDX-License-Identifier: GPL-2.0-or-later
// Interned strings.

#include "core/support/names.h"

typedef struct Name {
   struct Name* same_hash;
   UInt number;
   HChar text[];
} Name;

const HChar* names_intern(Names* names, const HChar* text)
{
   ULong hash = 0;
   SizeT length = 0;
   for (; text[length]; length++)
      hash = hash_step(hash, (UChar)text[length]);

   Name** first = (Name**)word_map_slot(&names->by_hash, hash_word(hash) | 1);
   for (Name* name = *first; name; name = name->same_hash)
      if (strcmp(name->text, text) == 0)
         return name->text;

   Name* name = host_alloc(sizeof(Name) + length + 1);
   name->same_hash = *first;
   name->number = ++names->count;
   memcpy(name->text, text, length + 1);
   *first = name;
   return name->text;
}

UInt name_number(const HChar* interned)
{
   return ((const Name*)(interned - offsetof(Name, text)))->number;
}
