// SPDX-License-Identifier: GPL-2.0-or-later
// Stands in for the clean-up that VEX makes after a tool has added its code to a block.

#pragma once

#include "platform/cpu.h"

// Works out each narrowing of a constant, in place. The block is flat.
void narrowing_fold(IRSB* block);
