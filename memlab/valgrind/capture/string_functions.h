// SPDX-License-Identifier: GPL-2.0-or-later
// Runs glibc's vectorised memcpy, memcmp, strlen and their kin natively. Emulated AVX2 is slow.

#pragma once

#include "platform/host.h"

void string_functions_start(void);

// For a feature that must see every instruction or memory access. Call it before the program is loaded.
void string_functions_keep_real(void);
