// SPDX-License-Identifier: GPL-2.0-or-later
// Lets one of the tool's functions use 32-byte vector instructions.

#pragma once

// Only for a function that stands in for AVX code, as that shows that the CPU has them.
#if defined(VGA_amd64)
#define CPU_WIDE_VECTORS __attribute__((target("avx2")))
#else
#define CPU_WIDE_VECTORS
#endif
