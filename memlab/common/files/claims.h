// SPDX-License-Identifier: GPL-2.0-or-later
// Gives each process names of its own for its files.
//
// A process takes the first free one of these choices:
//
//    a name with %p:     NAME, NAME-2, NAME-3...
//    any other name:     NAME, NAME.PID, NAME.PID-2...    A forked child starts at the second.
//
// A name is not free while another process has locked it, or if there are files under it. The exception is
// the plain name that an earlier run left behind, which a run's first process takes over.

#pragma once

#include "core/base.h"

typedef struct {
   HChar* path;
   Int folder; // holds the lock
} Claim;

// `choice` counts from 1. It is 0 at first, and after exec it is the one that the process made before.
Claim claim_name(const HChar* plain, Bool has_pid, UInt* choice);

// A forked child must do this with its parent's claims, or they would outlast the parent.
void claim_drop(Claim* claim);

// Whether some process has left files under this name.
Bool name_has_files(const HChar* path);

// Takes an earlier run's profile or massif file out of the way, so that nobody mistakes it for this run's.
void claim_hide_earlier_profile(const HChar* path);

// Puts more at the end of a path from host_alloc, which may move.
HChar* path_append(HChar* path, const HChar* format, ...) LIKE_PRINTF(2);
