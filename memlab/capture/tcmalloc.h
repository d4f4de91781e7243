// SPDX-License-Identifier: GPL-2.0-or-later
// tcmalloc's own start-up, which still runs while memlab stands in for its allocator.

#pragma once

#include "capture/objects.h"
#include "heap/sites.h"

void tcmalloc_start(void);

// For an allocator library whose entry points have just been hooked. Does nothing to one that is not
// tcmalloc.
void tcmalloc_prepare(const DebugInfo* object, Bool is_replaced);

// Whether tcmalloc made the site's blocks for itself. Their loss is not the program's.
Bool tcmalloc_owns(const Site* site);
