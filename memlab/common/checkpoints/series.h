// SPDX-License-Identifier: GPL-2.0-or-later
// The numbered files of this process's checkpoints: their names, and which of them are kept.

#pragma once

#include "common/files/out_file.h"

void series_start(void);

// A checkpoint that fails leaves its number to the next.
UInt series_next_number(void);

// These are out_open and out_close for the next checkpoint.
OutFile* series_open(void);
HChar* series_close(OutFile* file);

// Whether this program has written a checkpoint.
Bool series_has_files(void);

// Each checkpoint writes the massif file anew. This gives NULL if that is a stream, or cannot be made.
OutFile* series_open_massif(void);
void series_close_massif(OutFile* file);

// Before exec: the next program would write over the massif file that the last checkpoint left.
void series_set_massif_aside(void);

// In a forked child.
void series_restart(void);
