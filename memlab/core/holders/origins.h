// SPDX-License-Identifier: GPL-2.0-or-later
// Names blocks: by the call that a programmer would say made them, and by their class.

#pragma once

#include "core/holders/study.h"

// Unrecorded blocks have a site for each size up to this. Bigger ones are mostly arrays that grow, and share
// one.
enum { LARGEST_NAMED_SIZE = 2048 };

// Blocks with one label, whatever the rest of their stacks. A type keeps its number in later analyses.
typedef struct {
   UInt number;
   UInt identity; // follows from the label, so another process gives it the same
   FrameId frame;
   const HChar* class_name; // or NULL
   const HChar* call;       // such as "accept (net.cpp:40)"
   const HChar* label;
   Bool is_unrecorded; // `call` only tells the size, such as "of 64 bytes"
} BlockType;

// Blocks with one stack and one class.
typedef struct {
   Site* site;
   const BlockType* type;
} Origin;

// A zeroed one is empty. A host keeps it from one analysis to the next, since results point to its types.
typedef struct Origins {
   VECTOR(Origin) list;
   UInt n_types;
   PairMap by_site_and_class; // to an index plus 1
   WordMap type_by_label;

   // What the analyses so far have learnt. With it, a holder stays the same from one checkpoint to the next.
   Shapes shapes;
   PairMap class_by_symbol_and_place;
   PairMap n_offsets_by_origin_and_source, is_counted_offset; // of the pointers that have no name

   // The host may set these.
   Bool is_used_once;     // the order of the types is then not the same from one checkpoint to the next
   UShort* node_by_block; // if given, gets each block's node in the tree, or NO_NODE
   WordMap class_by_word; // is left here in that case, for class_known_by_word
} Origins;

// In `node_by_block`: the block's own group was too small for the tree, and this node holds it.
enum { IS_BELOW_NODE = 0x8000 };

// False if a programmer would rather hear of its caller, as with a function of the C or C++ library.
Bool frame_is_telling(Symbols* symbols, const Frame* frame);

// `class_name` may be NULL.
const BlockType* origins_type(Origins* origins, Symbols* symbols, const Site* site, const HChar* class_name);

// An index into the list of origins. The block must come from view_get.
UInt origin_of(Study* study, const Block* block);

static inline const BlockType* type_of_block(Study* study, const Block* block)
{
   UInt origin = origin_of(study, block);
   return study->origins->list.items[origin].type;
}
