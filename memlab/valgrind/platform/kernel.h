// SPDX-License-Identifier: GPL-2.0-or-later
// System calls that memlab makes for itself, and the descriptors that it keeps from the program.

#pragma once

#include "common/system/descriptors.h"
#include "platform/host.h"

#include "pub_tool_vki.h"
#include "pub_tool_vkiscnums.h"

// KERNEL(name, argument...) gives the call's result, or minus its errno. Arguments left out are 0.
#define KERNEL(name, ...) KERNEL_PADDED(__NR_##name, __VA_ARGS__, 0, 0, 0, 0, 0, 0)
#define KERNEL_PADDED(number, a, b, c, d, e, f, ...) \
   kernel_call(number, (UWord)(a), (UWord)(b), (UWord)(c), (UWord)(d), (UWord)(e), (UWord)(f))
Word kernel_call(UWord number, UWord a, UWord b, UWord c, UWord d, UWord e, UWord f);

// 32-bit CPUs have an older call with 16-bit user ids under the plain name.
#if VG_WORDSIZE == 4
#define KERNEL_WIDE_IDS(name) __NR_##name##32
#else
#define KERNEL_WIDE_IDS(name) __NR_##name
#endif

// Valgrind's headers lack these.
enum { OPEN_PATH_ONLY = 010000000 };
enum { PRCTL_SET_SECCOMP = 22, LANDLOCK_RESTRICT_SELF = 446, ANY_KIND_OF_CHILD = 0x40000000 };

// Makes room for memlab's descriptors beside those of Valgrind. Call it before the program runs.
void descriptors_reserve(void);
