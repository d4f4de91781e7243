// SPDX-License-Identifier: GPL-2.0-or-later
// What the reader of NAME.live needs beside the counters: who the process was, and its options.
// The inspector links this too.

#pragma once

#include "core/accounts/process.h"

// `place` has NOTES_BYTES. A command line that is too long for them is cut.
void live_notes_write(void* place, const Process* process);

// The time of the latest profile.
void live_notes_set_time(void* notes, ULong ms);

// The notes may be damaged. The texts are copies that last for ever.
void live_notes_read(const void* place, Process* process, ULong* latest_profile_ms);
