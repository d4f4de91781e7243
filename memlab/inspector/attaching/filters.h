// SPDX-License-Identifier: GPL-2.0-or-later
// A seccomp filter may kill a process for a system call that the recorder makes in it.

#pragma once

#include "inspector/target/target.h"

// Refuses unless the thread's filters are known to spare the recorder. The thread must be held.
void filters_check(const Target* target, Int tid, Bool* forbids_mincore);
