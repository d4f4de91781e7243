// SPDX-License-Identifier: GPL-2.0-or-later
// Reads a thunk's offsets from its name, as the Itanium C++ ABI spells them.

#include "watch/thunks.h"

#include "platform/system.h"

// Such as "n16_" for -16.
static Word take_offset(const HChar** at)
{
   Bool is_negative = **at == 'n';
   HChar* end;
   ULong offset = VG_(strtoull10)(*at + is_negative, &end);
   *at = end + (*end == '_');
   return (Word)(is_negative ? -offset : offset);
}

Thunk thunk_of_symbol(const HChar* symbol)
{
   Thunk thunk = {0};
   if (VG_(strncmp)(symbol, "_ZT", 3) != 0 || (symbol[3] != 'h' && symbol[3] != 'v'))
      return thunk;
   const HChar* at = symbol + 4;
   thunk.offset = take_offset(&at);
   if (symbol[3] == 'v')
      thunk.vtable_slot = take_offset(&at);
   return thunk;
}

static Addr word_at(Addr address)
{
   return system_is_readable(address, sizeof(Addr)) ? *(const Addr*)address : 0;
}

Addr thunk_object(const Thunk* thunk, Addr base)
{
   Addr object = base + thunk->offset;
   return thunk->vtable_slot ? object + word_at(word_at(object) + thunk->vtable_slot) : object;
}
