// SPDX-License-Identifier: GPL-2.0-or-later
// Which frame of a stack is the user's own. The memlab command makes the same choice for its sites.

#pragma once

#include "core/stacks/frames.h"

// Whether the frame is of a language's library, or of a function that only allocates for its callers.
Bool attribution_is_of_runtime(Symbols* symbols, const Frame* frame);

// The position of the frame to look at, in a stack that starts with its innermost frame. 0 if it is empty.
SizeT attribution_site_depth(Symbols* symbols, const FrameId* stack, SizeT count);
