// SPDX-License-Identifier: GPL-2.0-or-later
// Matches loss records against suppression entries, and writes entries for them.

#pragma once

#include "core/leaks/loss_records.h"

// Sets `is_suppressed` on each record.
void suppressing_judge(Symbols* symbols, LossRecords* records);

typedef struct {
   const HChar* key; // "fun" or "obj"
   const HChar* pattern;
} EntryLine;

// The line of an entry that would match the frame.
EntryLine suppressing_line_for(Symbols* symbols, FrameId frame);

// Logs an entry that would match the record.
void suppressing_log_entry(Symbols* symbols, const LossRecord* record);

void suppressing_log_used(const LeakSearch* search);
void suppressing_visit_used(void (*visit)(const HChar* name, UInt n_uses, void* context), void* context);
