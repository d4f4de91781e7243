// SPDX-License-Identifier: GPL-2.0-or-later
// Makes a profile from the NAME.live that the native recorder has left.

#pragma once

#include "core/base.h"

// Writes it to standard output, or refuses.
void recover_profile(const HChar* path);
