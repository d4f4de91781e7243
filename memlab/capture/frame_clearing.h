// SPDX-License-Identifier: GPL-2.0-or-later
// Frames are no longer cleared.

#pragma once

void frame_clearing_start(void);
