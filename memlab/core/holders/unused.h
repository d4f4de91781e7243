// SPDX-License-Identifier: GPL-2.0-or-later
// The log's section on the holders whose memory goes unused.

#pragma once

#include "core/holders/result.h"

// Prints nothing unless use was tracked. `limit` is on the holders named for each kind of disuse.
void holders_print_unused(const HolderTree* tree, UInt limit);
