// SPDX-License-Identifier: GPL-2.0-or-later
// Which functions keep pointers below the stack pointer, as amd64 allows.

#pragma once

#include "platform/host.h"

// The instruction stores so far below the stack pointer. A depth outside the red zone is ignored.
void red_zone_note_store(Addr ip, UWord depth);

// How far below the stack pointer the function at this address may keep a pointer.
SizeT red_zone_in_use(Addr ip);
