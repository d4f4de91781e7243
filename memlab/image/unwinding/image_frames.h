// SPDX-License-Identifier: GPL-2.0-or-later
// The frames on the stack of an image's thread.

#pragma once

#include "image/model/image.h"

typedef struct {
   Addr ip;  // in a caller, the last byte of its call
   Addr sp;  // the frame's words lie from here
   Addr cfa; // up to here, which is the caller's sp. 0 if no rule tells
   Addr fp;
   Bool is_signal_frame; // the kernel made it, so the next frame may be on another stack
} ImageFrame;

typedef VECTOR(ImageFrame) ImageFrames;

// It reads unwind tables that the image lacks from the mapped files, and keeps what it has read.
typedef struct ImageUnwinder ImageUnwinder;

ImageUnwinder* image_unwinder_open(const Image* image);
void image_unwinder_close(ImageUnwinder* unwinder);

// Adds at most `max_frames`, innermost first, and always the first. A damaged stack only ends the list early.
void image_unwind(ImageUnwinder* unwinder, const ImageThread* thread, UInt max_frames, ImageFrames* frames);
