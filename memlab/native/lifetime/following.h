// SPDX-License-Identifier: GPL-2.0-or-later
// Makes the companion give up the rights that the program has given up behind the back of our stand-ins, as
// Go does with system calls of its own.

#pragma once

#include "core/base.h"

// In the companion, now and then.
void follow_programs_rights(Int program_folder);
