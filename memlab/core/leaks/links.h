// SPDX-License-Identifier: GPL-2.0-or-later
// Recognises the links of intrusive lists and trees, which point into the middle of a block.

#pragma once

#include "core/leaks/heuristics.h"

Bool links_explain(const InteriorPointer* interior);
