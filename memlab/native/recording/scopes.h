// SPDX-License-Identifier: GPL-2.0-or-later
// Remembers which blocks were allocated in the leak scopes of memlab.h. While one is open, every allocation
// and free takes a lock.

#pragma once

#include "core/base.h"

// Gives a number above 0.
UWord scope_begin(void);
Bool scope_is_open(UWord scope);
void scope_end(UWord scope);

// False if all blocks of open scopes have been freed, so that no search is needed.
Bool scopes_have_blocks(void);

// In a snapshot: whether the live block at this address was allocated since the scope began.
Bool scope_has_block(UWord scope, Addr start);

// For the accounts.
void scopes_note_block(Addr start, Bool is_live);
