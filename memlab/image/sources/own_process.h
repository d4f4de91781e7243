// SPDX-License-Identifier: GPL-2.0-or-later
// An image of the calling process, whose contents are the memory itself.

#pragma once

#include "image/model/image.h"

// Fills in all of a zeroed image but its threads. Nothing may unmap the program's memory from then on, so the
// caller is a forked snapshot, or has halted the threads. It calls nothing of libc that locks, allocates or
// sets errno.
//
// `proc_folder` is a descriptor of /proc (O_PATH will do) that was opened before the program could call
// chroot, or -1. False if the mappings cannot be listed, neither through it nor through "/proc".
//
// These pages are at hand:
// - private ones that are mapped or in swap;
// - those of writable shared mappings that are in memory, since a forked child has none of them mapped;
// - all those of the program's and its libraries' files, which hold unwind tables and the names of classes.
// Pages of devices, pages that a userfaultfd would have to supply, and the runtime's own memory never are.
Bool image_of_own_process(Image* image, Int proc_folder);

// For a forked snapshot. A fork does not pass on which pages of files are mapped, so only the parent knows
// which of them are resident. Changes nothing if the parent's page map cannot be read.
void image_take_parents_resident_files(Image* image, Int proc_folder);

// Frees the regions, with their paths and flags, and the name of the executable.
void image_of_own_process_free(Image* image);
