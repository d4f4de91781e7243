// SPDX-License-Identifier: GPL-2.0-or-later
// Who the recorded process is. The companion and the snapshots have other pids, and ask here.

#pragma once

#include "core/accounts/process.h"

extern Process process;

typedef struct {
   const HChar* executable;
   const HChar* library; // our own file
   const HChar* analyser;
   Bool is_attached;
   // False where a new task would be killed by a filter, or would become the first of a new pid namespace.
   Bool may_fork;
   Bool has_chosen_tracer; // with PR_SET_PTRACER, which names only one
   Bool has_made_epoll;
   Int thread_of_emulator;
   Int proc; // a descriptor of /proc, which outlasts chroot
} Identity;

extern Identity identity;

// On a thread of the program, once the options are known.
void identity_start(void);
void identity_in_forked_child(ULong forked_at_us);

// False in a child of vfork or of a raw clone, which has our state but is not recorded.
Bool identity_is_caller(void);

// The program's folder in /proc.
Int identity_open_folder(void);

ULong monotonic_ms(void);
