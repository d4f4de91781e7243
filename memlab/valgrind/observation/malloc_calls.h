// SPDX-License-Identifier: GPL-2.0-or-later
// Watches the calls of the program's own allocator while it runs for real.

#pragma once

#include "capture/watched_calls.h"
#include "interception/interception.h"
#include "observation/malloc_blocks.h"

void malloc_calls_start(void);
void malloc_calls_watch(const AllocatorFunction* function);
void malloc_calls_start_thread(ThreadId tid);
void malloc_calls_switch_thread(ThreadId tid);

// For a watcher in the group `&malloc_blocks`: these follow a call unless it is inside another of the group.
// What the allocator allocates or maps meanwhile is its own.
Bool malloc_calls_enter(WatchedCall* call, const WatchedCall* outer);
void malloc_calls_leave(const WatchedCall* call);

// Whether the thread is in such a call.
Bool malloc_calls_is_inside(ThreadId tid);

// Whether the thread is in a realloc of a known block. A feature may set the second to hear when that
// changes.
Bool malloc_calls_is_resizing(ThreadId tid);
extern void (*malloc_calls_on_resizing_changed)(ThreadId tid);

// While a realloc runs, the block's contents may be where no leak search looks.
Bool malloc_calls_any_is_resizing(void);
