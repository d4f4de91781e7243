// SPDX-License-Identifier: GPL-2.0-or-later
// The rules that act wholly at a call's return, and that neither make nor free a block.

#pragma once

#include "capture/watched_calls.h"
#include "watch/resources.h"

// For create, move, lookup, set and retain. `entry_serial` is the resource's serial number at the call's
// entry.
void effects_apply(const WatchedCall* call, const Rule* rule, CallValues* values, ULong entry_serial);

// Tells the heap's listener, if it has one.
void effects_tell_reference(const WatchedCall* call, ResourceBlock* block, Bool is_release);
