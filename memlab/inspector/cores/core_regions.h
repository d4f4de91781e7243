// SPDX-License-Identifier: GPL-2.0-or-later
// Makes the regions of an image from the segments of a core file.

#pragma once

#include "inspector/cores/core_file.h"

// Their bytes lie in the core file. With its descriptor, or else -1, the holes of a sparse file are not read.
// A core file does not tell which pages were resident, so all count that are not zero.
void core_make_regions(CoreFile* core, Int descriptor);
