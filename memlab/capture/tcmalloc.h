// SPDX-License-Identifier: GPL-2.0-or-later
// tcmalloc's own start-up, which still runs while memlab stands in for its allocator.

#pragma once

#include "capture/objects.h"
#include "heap/sites.h"

void tcmalloc_start(void);

// For an object with tcmalloc in it, whose entry points have just been hooked.
void tcmalloc_prepare(const DebugInfo* object, Bool is_replaced, Bool break_has_room);

// Whether tcmalloc made the site's blocks for itself. Their loss is not the program's.
Bool tcmalloc_owns(const Site* site);
