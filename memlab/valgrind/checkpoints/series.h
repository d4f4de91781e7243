// SPDX-License-Identifier: GPL-2.0-or-later
// The numbered files of this process's checkpoints: their names, and which of them are kept.

#pragma once

#include "output/out_file.h"

enum { KEEP_ALL_CHECKPOINTS = 0 };

// How many files to keep, the first among them.
extern UInt series_max_files;

void series_start(void);

// A checkpoint that fails leaves its number to the next.
UInt series_next_number(void);

// These are out_open and out_close for the next checkpoint.
OutFile* series_open(void);
HChar* series_close(OutFile* file);

// Whether this program has written a checkpoint.
Bool series_has_files(void);

// Writes the massif file anew, unless it is a stream.
void series_refresh_massif(void);

// Before exec: the next program would write over the massif file that the last checkpoint left.
void series_set_massif_aside(void);

// In a forked child.
void series_restart(void);
