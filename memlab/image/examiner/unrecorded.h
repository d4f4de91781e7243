// SPDX-License-Identifier: GPL-2.0-or-later
// Gives sites to the blocks of a walk, whose allocation nobody saw.
//
// The search and the holders need sites, and the best names come from the holders. So the blocks first get a
// site for each size, and afterwards one whose frames are their chain of holders. A block that was recorded
// gets its real site only then, or it would break its list or tree into several groups.

#pragma once

#include "core/holders/result.h"
#include "image/examiner/blocks.h"

void unrecorded_sort_by_size(Blocks* blocks, const Subject* subject);

typedef struct {
   const View* view;
   const LeakSearch* search; // or NULL
   HolderTree* tree;         // its nodes get the new sites
   Origins* origins;         // has the blocks' nodes, unless the tree is empty
} Findings;

void unrecorded_name(Blocks* blocks, const Subject* subject, const Findings* findings);
