// SPDX-License-Identifier: GPL-2.0-or-later
// An image of another process, copied while it pauses.

#pragma once

#include "image/examiner/kernel_held.h"
#include "image/model/image.h"
#include "inspector/target/target.h"

typedef struct {
   ULong began_us; // by monotonic_us
   ULong paused_us;
   ULong copied_bytes;
} CopyCost;

// Fills in a zeroed image, or refuses. The process runs again when this returns.
CopyCost copy_process(const Target* target, Image* image, HeldPointers* held);

// Copies only the program and its libraries, with no pause. The other regions have room for their bytes.
void copy_objects(const Target* target, Image* image);
