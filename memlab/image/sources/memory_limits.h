// SPDX-License-Identifier: GPL-2.0-or-later
// How much memory is left, on the machine and in a process's cgroups of either version.

#pragma once

#include "common/system/descriptors.h"

#define NO_MEMORY_LIMIT (1LL << 60)

enum { MOST_LIMITED_GROUPS = 3 };
enum { GROUP_LIMIT, GROUP_USAGE, GROUP_STATISTICS, N_GROUP_FILES };

// The files stay open, so that they can still be read after chroot.
typedef struct {
   const struct Hierarchy* hierarchy;
   Int groups[MOST_LIMITED_GROUPS][N_GROUP_FILES];
} MemoryLimits;

#define NO_LIMITED_GROUPS                                                                    \
   {                                                                                         \
      .groups = { [0 ... MOST_LIMITED_GROUPS - 1][0 ... N_GROUP_FILES - 1] = NO_DESCRIPTOR } \
   }

// What the kernel can drop, as the cache of files, counts as free.
typedef struct {
   Long size, free;
} MemoryRoom;

// `name` is a process's `cgroup` file. If its groups are out of sight, `limits` keeps those that it has.
void memory_limits_find(MemoryLimits* limits, Int folder, const HChar* name);
void memory_limits_close(MemoryLimits* limits);

// Both figures are NO_MEMORY_LIMIT if there is no such limit, or if it cannot be read.
MemoryRoom memory_room_in_group(const MemoryLimits* limits, UInt index);
MemoryRoom memory_room_on_machine(Int folder, const HChar* meminfo);
