// SPDX-License-Identifier: GPL-2.0-or-later
// Descriptors, and the system calls whose names or structures differ between CPUs.

#pragma once

#include "core/support/vector.h"

enum { NO_DESCRIPTOR = -1 };

typedef VECTOR(Int) Descriptors;

// Each host has its own. It moves a descriptor out of the program's way, and closes it on exec. Gives the new
// number; or a negative one if there is no room, or if `fd` is an error code.
Int descriptor_hide(long fd);

// These give the kernel's result. A file is opened for any size and is closed on exec. A new one is private.
long descriptor_open(Int folder, const HChar* path, Int flags);
long descriptor_control(Int fd, Int command, long argument);

// For a hidden descriptor that the next program's memlab will hide again.
void descriptor_keep_on_exec(Int fd);

// Closes it if it is open, and sets it to NO_DESCRIPTOR.
void descriptor_close(Int* fd);

// Closes all from `first` to `last`, the program's too. For a process that memlab has made.
void descriptors_close_range(UInt first, UInt last);
void descriptors_close_all_but(const Int* kept, SizeT count);

// Locks one byte of a file or folder. The lock lasts until the descriptor is closed. False if a lock through
// another descriptor has that byte. Where the file system has no locks, every attempt succeeds.
Bool descriptor_lock_byte(Int fd, ULong position);

// Gives 0, or an errno. The signal that the kernel sends with some errors is taken back.
UInt descriptor_write(Int fd, const void* bytes, SizeT length);

// Reads a small file such as one in /proc into a string. False if it is missing or empty.
Bool descriptor_read_text(Int folder, const HChar* path, HChar* text, SizeT capacity);

typedef struct {
   UInt error; // an errno. Then the rest is 0
   UInt type;  // S_IFREG or the like
   UInt owner;
   ULong device, inode;
} FileStatus;

// With an empty path, of `fd` itself.
FileStatus file_status(Int fd, const HChar* path);

// systemd's filter for ordinary services kills for mincore. With this set, the call fails with ENOSYS.
extern Bool kernel_forbids_mincore;
long kernel_mincore(Addr start, SizeT length, UChar* states);

UInt kernel_effective_user(void);
ULong kernel_time_us(void); // since 1970
void kernel_sleep_us(ULong microseconds);
void kernel_block_all_signals(void);
void kernel_drop_pending_signal(Int signal);
const HChar* kernel_error_text(UInt error);
