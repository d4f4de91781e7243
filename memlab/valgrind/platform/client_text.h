// SPDX-License-Identifier: GPL-2.0-or-later
// Reads a string that the program passed, which may be a bad pointer.

#pragma once

#include "platform/host.h"

// Gives at most `max_length` bytes of it, to be freed with VG_(free); or NULL if it is empty or unreadable.
HChar* client_text_copy(Addr text, SizeT max_length);
