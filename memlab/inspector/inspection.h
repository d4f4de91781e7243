// SPDX-License-Identifier: GPL-2.0-or-later
// Inspects a running process or a core file, and writes the profile to standard output.

#pragma once

#include "inspector/cores/core_image.h"

// `number` is the profile's place in its series, or 0. Both refuse what they cannot read.
void inspect_process(Int pid, UInt number);
void inspect_core(const CoreSources* sources, UInt number);
