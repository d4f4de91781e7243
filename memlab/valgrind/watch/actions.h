// SPDX-License-Identifier: GPL-2.0-or-later
// Carries out a function's rules in each of its calls.

#pragma once

#include "capture/watched_calls.h"

// The callbacks of a Watcher whose data is a Binding.
Bool actions_on_entry(WatchedCall* call, const WatchedCall* outer);
void actions_on_return(const WatchedCall* call, UWord result);
void actions_on_abandoned(const WatchedCall* call);

void actions_thread_created(ThreadId parent, ThreadId child);
void actions_thread_resumed(ThreadId tid);
