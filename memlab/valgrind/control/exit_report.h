// SPDX-License-Identifier: GPL-2.0-or-later
// Everything that is said and written when the program ends.

#pragma once

#include "output/reports.h"

// Before the program starts.
void exit_report_check_files(void);

void exit_report_write(void);

// For a program that memlab itself is about to end. `also` runs once the contents are known.
void exit_report_write_early(Ending ending, void (*also)(const ProfileContents* contents));

// Only the files, and a few lines in the log.
void exit_report_write_before_exec(Bool searches);
