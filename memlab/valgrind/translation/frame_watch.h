// SPDX-License-Identifier: GPL-2.0-or-later
// Adds the code that keeps the table of stale stack slots up to date.

#pragma once

#include "platform/cpu.h"

// Call the second before each statement is copied to `block`.
void frame_watch_begin_block(ThreadId tid, const IRSB* original, IRSB* block);
void frame_watch_add_before(Int index);
void frame_watch_end_block(void);

// Whether a load or store of the block being translated is the watch's own, and not the program's.
Bool frame_watch_has_added(const IRStmt* statement);

// Makes that hold for an access that a feature adds, so that later features pass it over.
void frame_watch_note_added(const IRStmt* statement);
