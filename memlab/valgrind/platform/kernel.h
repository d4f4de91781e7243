// SPDX-License-Identifier: GPL-2.0-or-later
// System calls that memlab makes for itself, and the descriptors that it keeps from the program.

#pragma once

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

// Valgrind's headers lack these, or have them wrong for ARM.
#if defined(VGA_arm) || defined(VGA_arm64)
enum { OPEN_NO_LINK = 0100000 };
#else
enum { OPEN_NO_LINK = 0400000 };
#endif
enum { OPEN_CLOSE_ON_EXEC = 02000000, OPEN_PATH_ONLY = 010000000, NO_DESCRIPTOR = -1 };
enum { PRCTL_SET_SECCOMP = 22, LANDLOCK_RESTRICT_SELF = 446, ANY_KIND_OF_CHILD = 0x40000000 };

void kernel_sleep_us(ULong microseconds);

// Makes room for memlab's descriptors beside those of Valgrind. Call it before the program runs.
void descriptors_reserve(void);

// Moves a descriptor to where the program can neither use nor close it, and closes it on exec. Gives the new
// number; or a negative one if there is no room, or if `fd` is an error code.
Int descriptor_hide(Word fd);

// For a hidden descriptor that the next program's memlab will hide again.
void descriptor_keep_on_exec(Int fd);

// Closes it if it is open, and sets it to NO_DESCRIPTOR.
void descriptor_close(Int* fd);

// Closes all from `first` to `last`, the program's too. For a process that memlab has made.
void descriptors_close_range(UInt first, UInt last);

// Locks one byte of a file or folder. The lock lasts until the descriptor is closed. False if a lock through
// another descriptor has that byte. Where the file system has no locks, every attempt succeeds.
Bool descriptor_lock_byte(Int fd, ULong position);
