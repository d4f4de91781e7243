// SPDX-License-Identifier: GPL-2.0-or-later
// The program as the names of its files know it, and what it passes on at exec.

#pragma once

#include "common/files/handover.h"

// Once the options are known.
void handover_start(void);

// Before an exec that Valgrind follows.
void handover_pass_on(void);
