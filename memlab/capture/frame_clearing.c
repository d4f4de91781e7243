// SPDX-License-Identifier: GPL-2.0-or-later
// Frames are no longer cleared.

#include "capture/frame_clearing.h"

void frame_clearing_start(void)
{
}
