// SPDX-License-Identifier: GPL-2.0-or-later
// A forked child is a process of its own, with its own names, companion and counters.

#pragma once

#include "core/base.h"

// Once.
void forks_start(void);

// Whether this process has allocated enough for a report before an exec.
Bool forks_have_allocated_enough(void);
