// SPDX-License-Identifier: GPL-2.0-or-later
// Finds the stretches, calls, jumps and returns of each translated block.

#pragma once

#include "platform/host.h"

#include "libvex_ir.h"

void translate_start(Bool has_toggles);

IRSB* translate_block(IRSB* original, Addr start);
