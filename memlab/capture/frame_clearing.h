// SPDX-License-Identifier: GPL-2.0-or-later
// Clears stale heap pointers out of new stack frames, whose unwritten slots would otherwise hide leaks.

#pragma once

#include "platform/cpu.h"

void frame_clearing_start(void);

// For translation: call the first for each block, and the second before each statement is copied.
void frame_clearing_begin_block(const IRSB* original);
void frame_clearing_add_before(IRSB* block, const IRSB* original, Int index);
void frame_clearing_end_block(const IRSB* original);

// Lets functions that have used up their turns be cleared again. Cheap unless it is time.
void frame_clearing_tick(void);

// Clears memory that is known to be dead stack.
void frame_clearing_clear(Addr start, Addr end);

// Whether the function at this address keeps data below the stack pointer.
Bool frame_clearing_may_use_red_zone(Addr ip);
