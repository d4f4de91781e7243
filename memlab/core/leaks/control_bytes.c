// SPDX-License-Identifier: GPL-2.0-or-later
// Such a table has one control byte for each slot. After them come copies of the first few, so that a group
// of bytes can be loaded from any position. A byte below 0x80 stands for a full slot.

#include "core/leaks/control_bytes.h"

#include "scanning/scanning.h"

enum {
   FIRST_SPECIAL = 0x80,
   RUST_EMPTY = 0xFF,
   RUST_DELETED = 0x80,
   ABSEIL_EMPTY = 0x80,
   ABSEIL_DELETED = 0xFE,
   ABSEIL_END = 0xFF,
   ABSEIL_MAX_HEADER = 32,
   SMALL_GROUP = 8, // with SSE2 a group has 16 bytes
   BYTES_TO_CHECK = 256,
   UNREADABLE = -1,
};

static Int byte_at(Addr address)
{
   UWord word;
   return scan_read_word(VG_ROUNDDN(address, sizeof word), &word) ? *(const UChar*)address : UNREADABLE;
}

// Whether the first bytes are valid, and are repeated at `copies`.
static Bool has_valid_start(Addr bytes, SizeT n_slots, Addr copies, SizeT n_copies, Int empty, Int deleted)
{
   for (SizeT i = 0; i < MIN_OF(n_slots, BYTES_TO_CHECK); i++) {
      Int byte = byte_at(bytes + i);
      if (byte == UNREADABLE || (byte >= FIRST_SPECIAL && byte != empty && byte != deleted) ||
         (i < n_copies && byte_at(copies + i) != byte))
         return False;
   }
   return True;
}

// The slots come first, and the control bytes end the block.
static Bool is_rust_table(const Reference* reference, SizeT group)
{
   Addr bytes = reference->block->start + reference->offset;
   SizeT n_slots = reference->block->size - reference->offset - group;
   if (reference->offset % group != 0 || n_slots == 0 || n_slots > reference->offset ||
      (n_slots & (n_slots - 1)) ||
      !has_valid_start(bytes, n_slots, bytes + MAX_OF(n_slots, group), group, RUST_EMPTY, RUST_DELETED))
      return False;
   // A table is never full, and a block of zeros would pass all else.
   for (SizeT i = 0; i < n_slots && byte_at(bytes + i) != UNREADABLE; i++)
      if (byte_at(bytes + i) == RUST_EMPTY)
         return True;
   return False;
}

// A short header comes first, then the control bytes with an end mark, and then the slots.
static Bool is_abseil_table(const Reference* reference)
{
   Addr bytes = reference->block->start + reference->offset;
   if (reference->offset > ABSEIL_MAX_HEADER)
      return False;
   for (SizeT n_slots = 1; 2 * n_slots + SMALL_GROUP <= reference->block->size - reference->offset;
        n_slots = 2 * n_slots + 1)
      if (byte_at(bytes + n_slots) == ABSEIL_END)
         return has_valid_start(
            bytes, n_slots, bytes + n_slots + 1, SMALL_GROUP - 1, ABSEIL_EMPTY, ABSEIL_DELETED);
   return False;
}

Bool control_bytes_explain(const Reference* reference)
{
   return is_rust_table(reference, 2UL * SMALL_GROUP) || is_rust_table(reference, SMALL_GROUP) ||
      is_abseil_table(reference);
}
