// SPDX-License-Identifier: GPL-2.0-or-later
// Finds the files of a running process's objects, also in a container, and also if they were deleted or
// replaced.

#pragma once

#include "inspector/copying/survey.h"

// Completes the regions of objects, whose written pages must be marked already. Sets the image's root and
// executable.
void loaded_files_fill(const Target* target, Int memory, Mappings* mappings, Image* image);
