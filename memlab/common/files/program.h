// SPDX-License-Identifier: GPL-2.0-or-later
// What the names of files depend on. Each host has its own, as the caller need not be the program itself.

#pragma once

#include "core/base.h"

Int program_pid(void);

// The value in the program's environment, or NULL. It is asked for only before the program starts.
const HChar* program_variable(const HChar* name);

// Where this program started, or NULL if that folder had been removed.
const HChar* program_directory(void);
