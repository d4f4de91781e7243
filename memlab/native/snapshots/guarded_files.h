// SPDX-License-Identifier: GPL-2.0-or-later
// The parts of /proc that belong to root once the program has changed its user. The deputy then uses them for
// us.

#pragma once

#include "image/examiner/kernel_held.h"

// The pointers that the program has left with the kernel, such as the data of epoll.
typedef struct {
   Int folder, deputy;
   Epolls epolls;
   HeldPointers pointers;
   const HChar* doubt; // why some of them cannot be read, or NULL
} Held;

// Before the halt, during it, and afterwards.
void held_prepare(Held* held);
void held_read(Held* held);
void held_free(Held* held);

// Makes the calling snapshot the first process that the kernel kills for lack of memory.
void snapshot_offer_to_oom_killer(void);

// In a child of the deputy.
void guarded_files_serve(Int socket);
