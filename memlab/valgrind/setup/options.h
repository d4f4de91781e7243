// SPDX-License-Identifier: GPL-2.0-or-later
// Hands memlab's options to Valgrind's parser.

#pragma once

#include "common/options/options.h"
#include "platform/range_map.h"

// Sets the defaults and registers the parser with Valgrind.
void options_register(void);

// Checks the options against each other, once all are known.
void options_finish(void);
