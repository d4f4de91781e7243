// SPDX-License-Identifier: GPL-2.0-or-later
// Names blocks: by the call that a programmer would say made them, and by their class.

#pragma once

#include "scanning/block_index.h"
#include "symbols/symbols.h"

#define NO_FRAME (~(FrameId)0)

// Blocks with one label, whatever the rest of their stacks. These last, so their numbers are stable.
typedef struct {
   UInt number;
   FrameId frame;
   const HChar* class_name; // or NULL
   const HChar* call;       // such as "accept (net.cpp:40)"
   const HChar* label;
} BlockType;

// Blocks with one stack and one class.
typedef struct {
   Site* site;
   const BlockType* type;
} Origin;

typedef VECTOR(Origin) Origins;
extern Origins all_origins;
extern UInt n_block_types;

// False if a programmer would rather hear of its caller, as with a function of the C or C++ library.
Bool frame_is_telling(const Frame* frame);

// An index into `all_origins`. Needs scanning_prepare and classes_prepare.
UInt origin_of(const Block* block);

static inline const BlockType* type_of_block(const Block* block)
{
   UInt origin = origin_of(block);
   return all_origins.items[origin].type;
}
