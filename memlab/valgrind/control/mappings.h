// SPDX-License-Identifier: GPL-2.0-or-later
// Valgrind's events about the program's address space.

#pragma once

#include "platform/host.h"

// After the options are known: some events cost time, and are asked for only when needed.
void mappings_start(void);
