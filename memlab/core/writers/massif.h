// SPDX-License-Identifier: GPL-2.0-or-later
// Writes massif's file format, for ms_print and massif-visualizer.

#pragma once

#include "core/accounts/timeline.h"
#include "output/out_file.h"

// `description` goes on the "desc:" line, before the tool's options. It may be NULL.
void massif_write_header(OutFile* file, const HChar* description, const HChar* time_unit);

// `root_label` names the top of the snapshot's tree, if it has one.
void massif_write_snapshot(
   OutFile* file, UInt number, ULong time, const Snapshot* snapshot, const HChar* root_label);

// A whole file for snapshots of the main heap.
void massif_write(OutFile* file, const Snapshot* snapshots, SizeT count);
