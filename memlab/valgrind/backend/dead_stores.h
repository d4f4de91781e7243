// SPDX-License-Identifier: GPL-2.0-or-later
// Takes writes that nothing reads out of an amd64 block's final IR.

#pragma once

#include "platform/cpu.h"

// Afterwards the block does not rely on the instruction pointer being `start` when it is entered.
IRSB* dead_stores_remove(IRSB* block, Addr start);
