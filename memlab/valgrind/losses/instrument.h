// SPDX-License-Identifier: GPL-2.0-or-later
// Adds the calls for stores and returns to a translated block.

#pragma once

#include "platform/cpu.h"

IRSB* losses_instrument(IRSB* original, Addr start);
