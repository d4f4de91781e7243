// SPDX-License-Identifier: GPL-2.0-or-later
// Fetches the pointers that the program has left with the kernel, such as the data of epoll.
//
// Once a program has changed its user, the kernel shows them only to root. The deputy then reads them for us.

#pragma once

#include "image/examiner/kernel_held.h"

typedef struct {
   Int folder, deputy;
   Epolls epolls;
   HeldPointers pointers;
} Held;

// Before the halt, during it, and afterwards.
void held_prepare(Held* held);
void held_read(Held* held);
void held_free(Held* held);

// In a child of the deputy.
void held_serve(Int socket);
