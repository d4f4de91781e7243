// SPDX-License-Identifier: GPL-2.0-or-later
// Which paths belong to this run: the names that its output options give, in any process and with any of
// memlab's suffixes.

#pragma once

#include "core/base.h"

// The native recorder keeps its counters in a file with this after the profile's name.
#define LIVE_SUFFIX ".live"

// The pattern is absolute, may have %p and %n, and must last for the run.
void run_paths_add(const HChar* pattern);

Bool run_paths_include(const HChar* path);
