// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps a recent profile, marked unfinished, under the profile's own name. It is what SIGKILL leaves.

#pragma once

#include "platform/host.h"

// When the first one is due. 0: never.
extern ULong unfinished_after_ms;

// On the clock of core/accounts/clock.h.
ULong unfinished_due_ms(void);

// Between blocks.
void unfinished_poll(ThreadId tid);

Bool unfinished_exists(void);
void unfinished_remove(void);

// In a forked child.
void unfinished_restart(void);
