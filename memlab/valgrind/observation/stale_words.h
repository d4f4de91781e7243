// SPDX-License-Identifier: GPL-2.0-or-later
// Clears a block that the program's allocator has used before, so that old pointers in it hide no leak.

#pragma once

#include "platform/host.h"

// Makes no page resident: only what is not zero already gets written.
void stale_words_clear(Addr start, Addr end);
