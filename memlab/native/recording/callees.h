// SPDX-License-Identifier: GPL-2.0-or-later
// The functions that the recorder's sites can name.

#pragma once

#include "common/allocators/callees.h"

extern Callee callee_mmap, callee_fixed_mmap, callee_file_mmap, callee_brk;

extern const Callee* const all_callees[];
extern const UInt n_callees;

// Gives C++ operators their readable names. Call it before any name is used.
void callees_demangle(void);

UInt callee_number(const Callee* callee);
