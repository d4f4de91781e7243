// SPDX-License-Identifier: GPL-2.0-or-later
// Stands in for the calls by which a program gives up rights.

#pragma once

#include "core/base.h"

// False once a seccomp filter has ended the CPU profile.
Bool rights_allow_timers(void);

// False once one would kill for the calls that keep our memory out of an mlockall.
Bool rights_allow_locking(void);

// A namespace of pids is the child's own from then on, so it can have a companion.
void rights_in_forked_child(void);
