// SPDX-License-Identifier: GPL-2.0-or-later
// A pool's pointer to its arena is also a pointer to its first block, and would keep that block reachable.
//
// When an address is handed out for the first time, a word that has it already is the pool's own.

#pragma once

#include "capture/watched_calls.h"
#include "heap/accounts.h"

// At the return of a call whose result is the block. Looks in what its arguments point to, and the first
// few times among the globals too.
void arena_pointers_find(BlockTable* table, const WatchedCall* call, Addr block, SizeT size);
