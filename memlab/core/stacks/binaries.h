// SPDX-License-Identifier: GPL-2.0-or-later
// Lists the executables and libraries that a program has had.

#pragma once

#include "core/stacks/connection.h"
#include "core/stacks/frames.h"

// A zeroed one is empty.
typedef struct {
   PairMap by_file_and_bias;
   PairMap file_by_path_and_build; // counted from 1
} BinaryIndex;

// Whether a library of this name is part of the C or C++ runtime.
Bool binary_name_is_of_runtime(const HChar* name);

// Finds or adds the binary, and tells the analyser about a new file. Its texts must be interned, and its
// numbers are set here.
const Binary* binaries_enter(BinaryIndex* index, Symbols* symbols, Connection* analyser, Binary binary);
