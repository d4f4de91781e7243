// SPDX-License-Identifier: GPL-2.0-or-later
// Names the members that make up a cycle, such as "Parent::children[*] -> Child::parent".

#pragma once

#include "core/holders/study.h"

// The pointer in each block leads to the next, and that in the last to the first.
typedef struct {
   BlockId block;
   UWord offset;
} CycleStep;

// NULL unless the type of every block is known.
const HChar* cycle_path(Study* study, const CycleStep* steps, SizeT count);
