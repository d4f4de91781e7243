// SPDX-License-Identifier: GPL-2.0-or-later
// Hands the tool's state to the core's writers.

#pragma once

#include "core/writers/profile.h"
#include "heap/accounts.h"
#include "common/files/out_file.h"

// Holds until the program runs again.
const Recording* current_recording(void);

void report_profile(OutFile* file, const ProfileContents* contents);

void report_massif(OutFile* file);

// A line in the log for each heap.
void report_peaks(void);

void report_xtree_memory(OutFile* file);
