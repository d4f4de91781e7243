// SPDX-License-Identifier: GPL-2.0-or-later
// Rust's and Abseil's hash tables have one control byte for each slot. After them come copies of the first
// few, so that a group of bytes can be loaded from any position. A byte below 0x80 stands for a full slot.

#include "core/leaks/control_bytes.h"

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

static Int byte_at(const View* view, Addr address)
{
   UChar byte;
   return view_read_byte(view, address, &byte) ? byte : UNREADABLE;
}

// Whether the first bytes are valid, and are repeated at `copies`.
static Bool has_valid_start(
   const View* view, Addr bytes, SizeT n_slots, Addr copies, SizeT n_copies, Int empty, Int deleted)
{
   for (SizeT i = 0; i < MIN_OF(n_slots, BYTES_TO_CHECK); i++) {
      Int byte = byte_at(view, bytes + i);
      if (byte == UNREADABLE || (byte >= FIRST_SPECIAL && byte != empty && byte != deleted) ||
         (i < n_copies && byte_at(view, copies + i) != byte))
         return False;
   }
   return True;
}

// The slots come first, and the control bytes end the block.
static Bool is_rust_table(const InteriorPointer* interior, SizeT n_slots, SizeT group)
{
   const View* view = interior->view;
   Addr bytes = interior->block->start + interior->offset;
   if (interior->offset % group != 0 ||
      !view_size_may_be(view, interior->block->size, interior->offset + n_slots + group) ||
      !has_valid_start(view, bytes, n_slots, bytes + MAX_OF(n_slots, group), group, RUST_EMPTY, RUST_DELETED))
      return False;
   // A block of zeros passes every test above. A real table is never full, so it has an empty slot.
   for (SizeT i = 0; i < n_slots && byte_at(view, bytes + i) != UNREADABLE; i++)
      if (byte_at(view, bytes + i) == RUST_EMPTY)
         return True;
   return False;
}

// A short header comes first, then the control bytes with an end mark, and then the slots.
static Bool is_abseil_table(const InteriorPointer* interior)
{
   const View* view = interior->view;
   Addr bytes = interior->block->start + interior->offset;
   if (interior->offset > ABSEIL_MAX_HEADER)
      return False;
   for (SizeT n_slots = 1; 2 * n_slots + SMALL_GROUP <= interior->block->size - interior->offset;
        n_slots = 2 * n_slots + 1)
      if (byte_at(view, bytes + n_slots) == ABSEIL_END)
         return has_valid_start(
            view, bytes, n_slots, bytes + n_slots + 1, SMALL_GROUP - 1, ABSEIL_EMPTY, ABSEIL_DELETED);
   return False;
}

Bool control_bytes_explain(const InteriorPointer* interior)
{
   SizeT most = MIN_OF(interior->offset, interior->block->size - interior->offset);
   for (SizeT n_slots = 1; n_slots <= most; n_slots *= 2)
      if (is_rust_table(interior, n_slots, 2UL * SMALL_GROUP) ||
         is_rust_table(interior, n_slots, SMALL_GROUP))
         return True;
   return is_abseil_table(interior);
}
