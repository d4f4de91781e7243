// SPDX-License-Identifier: GPL-2.0-or-later
// How much more memory the process may take before the kernel kills something.

#include "native/snapshots/headroom.h"

#include "image/sources/memory_limits.h"
#include "native/snapshots/identity.h"

enum { MARGIN_PARTS = 16, SMALLEST_MARGIN = 4 << 20, LARGEST_MARGIN = 256 << 20 };

static MemoryLimits limits = NO_LIMITED_GROUPS;

void headroom_find_limits(void)
{
   memory_limits_find(&limits, identity.proc, "self/cgroup");
}

static Long less_margin(MemoryRoom room)
{
   return room.free - MIN_OF(MAX_OF(room.size / MARGIN_PARTS, SMALLEST_MARGIN), LARGEST_MARGIN);
}

Long headroom_now(void)
{
   Long least = less_margin(memory_room_on_machine(identity.proc, "meminfo"));
   for (UInt i = 0; i < MOST_LIMITED_GROUPS; i++) {
      Long here = less_margin(memory_room_in_group(&limits, i));
      least = MIN_OF(least, here);
   }
   return least;
}

void headroom_visit_descriptors(DescriptorVisitor visit, void* context)
{
   for (UInt i = 0; i < MOST_LIMITED_GROUPS; i++)
      for (UInt k = 0; k < N_GROUP_FILES; k++)
         visit(&limits.groups[i][k], context);
}
