// SPDX-License-Identifier: GPL-2.0-or-later
// The companion is a task that shares the program's memory but is no thread of it. It holds our descriptors,
// runs the timers, answers the socket and forks the snapshots.
//
// It is a copy of the thread that starts it, so it has the same user, root, namespaces and filters. Whenever
// the program gives up one of those, the companion is stopped before and started again after.

#pragma once

#include "core/base.h"

// On a thread of the program. The companion takes the parked links; or those in `parcel`, unless that is
// negative. False if it cannot be made, and the links are then parked.
Bool companion_start(Int parcel);

// On a thread of the program. The links are parked afterwards, or else closed.
void companion_stop(Bool keeps_links);

// False if there is none, or if it has been killed.
Bool companion_is_running(void);

// Makes it look for work.
void companion_ring(void);

// For a thread of the program that is about to use the links itself.
void companion_do_without(void);

// The links were the parent's companion's, or were parked.
void companion_in_forked_child(void);

// In the companion. A forked child's gets its links only when it first needs them, as most children call
// exec.
void companion_unpack_links(void);

// In the companion, before each halt. False if the program has ended, or has called exec behind our back.
Bool companion_sees_program(void);
Bool companion_finds_program_stopped(void);

Bool companion_is_child(void);

// Later companions are orphans. A program that would adopt them gets none.
void companion_leave_family(void);
