// SPDX-License-Identifier: GPL-2.0-or-later
// The work of a recording: timed checkpoints, alarms, the unfinished profile, callers and the program's
// errands.

#pragma once

#include "native/snapshots/job.h"

// At the start, and in a forked child, whose time and growth count from then.
void agenda_start(void);

// One round of the companion's. Gives when the next is due. While it is leaving, it begins no new job.
ULong agenda_work(Bool is_leaving);
Bool agenda_is_busy(void);
void agenda_note_sudden_end(void);

// For a thread of the program that stands aside, one at a time. The companion does the job; or the thread
// itself, if there is none.
void agenda_have_done(Job* job);

// For a thread whose allocation has passed the mark. It waits until the snapshot has been forked, unless the
// companion is busy with an earlier one.
void agenda_note_growth(void);
