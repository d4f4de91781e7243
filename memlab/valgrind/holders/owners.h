// SPDX-License-Identifier: GPL-2.0-or-later
// Tells the core which variable, frame or mapping owns each root, from Valgrind's symbols and the program's
// files.

#pragma once

#include "core/holders/owners.h"

// The result holds until it is closed, which must be before the program runs again.
const Owners* owners_open(Shapes* shapes);
void owners_close(void);
