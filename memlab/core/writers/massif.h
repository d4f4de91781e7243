// SPDX-License-Identifier: GPL-2.0-or-later
// Writes massif's file format, for ms_print and massif-visualizer.

#pragma once

#include "core/writers/out.h"
#include "core/writers/recording.h"

// `description` goes on the "desc:" line, before the tool's options. It may be NULL.
void massif_write_header(
   Out* out, const Recording* recording, const HChar* description, const HChar* time_unit);

// `root_label` names the top of the snapshot's tree, if it has one.
void massif_write_snapshot(Out* out, const Recording* recording, UInt number, ULong time,
   const Snapshot* snapshot, const HChar* root_label);

// A whole file for snapshots of the main heap.
void massif_write(Out* out, const Recording* recording, const Snapshot* snapshots, SizeT count);
