// SPDX-License-Identifier: GPL-2.0-or-later
// The blocks that an examination judges, and what it knows of the allocator around them.

#pragma once

#include "image/examiner/examiner.h"
#include "image/model/block_list.h"
#include "image/model/ranges.h"

// A block whose allocation was seen, among blocks whose allocation was not.
typedef struct {
   UInt block; // its index
   UInt site;
   SizeT size; // that the program asked for
} KnownSite;

typedef struct {
   LiveBlocks live; // its `allocator_memory` is complete and settled
   BlockList list;  // takes the place of `live.blocks` in blocks_pack
   Ranges dead;     // words in the libraries' static data that only look like pointers to blocks
   Bool is_walked;  // the blocks are those of a walk, and all have NO_SITE
   VECTOR(KnownSite) known_sites;
   Bool may_use_spare_bytes; // the program may have asked how much bigger its blocks really are
   HeapWalk walk;            // without its blocks; empty if the allocator could not be walked
} Blocks;

// False if the blocks cannot be known; `walk.refusal` then says why. The image's symbols must be open.
Bool blocks_gather(Blocks* blocks, const Subject* subject);

// Every block must have a site.
void blocks_pack(Blocks* blocks);

void blocks_free(Blocks* blocks, const Subject* subject);
