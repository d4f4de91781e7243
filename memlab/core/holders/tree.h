// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps the biggest groups as the tree that reports show, and names them.

#pragma once

#include "core/holders/folding.h"

// Reorders the portions and references.
HolderTree tree_make(const HeapGraph* graph, Folded* folded);
