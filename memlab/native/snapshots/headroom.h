// SPDX-License-Identifier: GPL-2.0-or-later
// How much more memory the process may take before the kernel kills something.

#pragma once

#include "common/files/out_file.h"

// Looks for the limits of the process's cgroups. If they are out of sight, as after chroot, it keeps those
// that it found last.
void headroom_find_limits(void);

// The bytes that are free under the tightest limit, less a margin for the program. Negative inside that.
Long headroom_now(void);

void headroom_visit_descriptors(DescriptorVisitor visit, void* context);
