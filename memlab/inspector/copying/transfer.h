// SPDX-License-Identifier: GPL-2.0-or-later
// Copies the used pages of another process into their mirrors.

#pragma once

#include "inspector/copying/survey.h"

// Copies the runs that belong in the pause, on several CPUs. `memory` is the process's open `mem` file. Gives
// the pages that could not be read.
Ranges transfer_paused(const Target* target, Int memory, const Survey* survey);

// Reads the big shared memory while the process runs, and keeps and marks only the pages that may point at a
// block.
void transfer_shared(const Target* target, Int memory, Survey* survey);
