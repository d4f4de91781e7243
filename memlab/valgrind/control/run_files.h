// SPDX-License-Identifier: GPL-2.0-or-later
// The two files of every run: the native profile and the massif file.

#pragma once

#include "output/reports.h"

// This is out_close for a profile that belongs in the run's report.
HChar* run_files_close_profile(OutFile* file);

// These give the file's path, to be freed with VG_(free); or NULL after saying why.
HChar* run_files_write_profile(const ProfileContents* contents);
HChar* run_files_write_massif(void);
