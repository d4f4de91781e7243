// SPDX-License-Identifier: GPL-2.0-or-later
// Carries out a job: halts the threads, forks a snapshot, lets them go, and collects what the snapshot found.
// One job is under way at a time. The caller holds the lock of the bookkeeping.

#pragma once

#include "native/snapshots/job.h"

// The companion begins a job, and polls until it is done. A job that needs no snapshot is done at once. The
// threads stay halted during the last report, as nothing may happen after the program's end.
void snapshot_begin(Job* job);
Bool snapshot_is_done(Job* job);

// The next poll finds the job done, with nothing written.
void snapshot_cancel(void);

// For a thread of the program that stands aside, where there is no companion. It forks nothing.
void snapshot_do_in_place(Job* job);

// For a job without a search. It halts nothing, and may come while another job is under way.
void snapshot_do_quickly(Job* job);

// Gives NULL, or why the threads could not be halted.
const HChar* snapshot_halt_threads(void);
// It does nothing unless they are halted.
void snapshot_release_threads(void);

// Before the program has made a thread. qemu-user has one of its own, which would never answer a halt.
void snapshot_note_emulator(void);

// For a forked child, and after the death of the companion.
void snapshot_forget(void);
