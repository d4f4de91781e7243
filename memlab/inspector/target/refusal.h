// SPDX-License-Identifier: GPL-2.0-or-later
// Messages for the user. The `memlab` command passes on each line of standard error.

#pragma once

#include "core/base.h"

enum { STATUS_REFUSED = 2, STATUS_GONE = 3, STATUS_NOT_NOW = 4 };

void remark(const HChar* format, ...) LIKE_PRINTF(1);

// These end the inspector, and the kernel then lets go of every thread that it holds.
__attribute__((noreturn)) void refuse(const HChar* format, ...) LIKE_PRINTF(1);
__attribute__((noreturn)) void refuse_as_gone(Int pid);
// For a cause that may pass, so a series of inspections goes on.
__attribute__((noreturn)) void refuse_for_now(const HChar* format, ...) LIKE_PRINTF(1);
