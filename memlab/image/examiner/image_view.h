// SPDX-License-Identifier: GPL-2.0-or-later
// The core's view of an image.

#pragma once

#include "core/accounts/address_index.h"
#include "core/leaks/leak_search.h"
#include "image/examiner/blocks.h"
#include "image/examiner/thread_stacks.h"

typedef struct {
   View view;
   const Image* image;
   const Blocks* blocks;
   Int caller; // as in Subject
   AddressIndex index;
   Stacks stacks;
   HeldPointers held;
   Ranges ours;                // memlab's own memory
   Ranges not_roots;           // besides the blocks and what is dead
   Ranges dead;                // even inside a block
   const LeakSearch* verdicts; // only while the holders are found
   ULong missing_bytes;
   const HChar* gap;            // another reason why pointers may be unknown, or NULL
   SizeT plain_limit;           // a block below this size is read whole, if its pages are at hand
   const Region* latest_region; // the next block is mostly there too
} ImageView;

// The blocks must be packed.
void image_view_open(ImageView* self, const Subject* subject, Symbols* symbols, const Blocks* blocks);
void image_view_close(ImageView* self);

// The DWARF number of the register that a keeper from this view names.
UInt image_view_register_number(const Keeper* keeper);
