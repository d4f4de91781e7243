// SPDX-License-Identifier: GPL-2.0-or-later
// tcmalloc's oddities: its start-up, which runs even while memlab stands in for it, and its central cache.

#pragma once

#include "capture/objects.h"
#include "core/accounts/sites.h"
#include "platform/range_map.h"

void tcmalloc_start(void);

// For an object with tcmalloc in it, whose entry points have just been hooked.
void tcmalloc_prepare(const DebugInfo* object, Bool is_replaced, Bool break_has_room);

// The central cache is static data with old pointers to blocks, which would hide their loss. Call this
// whenever the allocator maps memory: it adds the cache to `state` once that has been set up.
void tcmalloc_look_for_cache(RangeMap* state);

// Whether tcmalloc made the site's blocks for itself. Their loss is not the program's.
Bool tcmalloc_owns(const Site* site);
