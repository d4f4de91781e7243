// SPDX-License-Identifier: GPL-2.0-or-later
// An image of the process that left a core file, completed from its program and its libraries.

#pragma once

#include "core/accounts/process.h"
#include "inspector/cores/core_file.h"

typedef struct {
   const HChar* path;
   const HChar* program; // NULL if it is still where the core file says
   const HChar* sysroot; // the folder that stands for "/" of the machine that wrote it; or NULL
} CoreSources;

// Fills in `core->image` and describes the process, or refuses.
void core_image_load(const CoreSources* sources, CoreFile* core, Process* process);
