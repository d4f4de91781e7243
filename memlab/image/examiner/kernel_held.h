// SPDX-License-Identifier: GPL-2.0-or-later
// Pointers that a program has left with the kernel.

#pragma once

#include "core/view.h"

typedef struct {
   Keeper keeper;
   UWord value;
} HeldPointer;

typedef VECTOR(HeldPointer) HeldPointers;

// `descriptors` is the process's folder fdinfo in /proc.
void kernel_held_read(HeldPointers* held, const HChar* descriptors);
