// SPDX-License-Identifier: GPL-2.0-or-later
// The two files of every run: the native profile and the massif file.

#pragma once

#include "output/reports.h"

// These give the file's path, to be freed with VG_(free); or NULL after saying why.
HChar* run_files_write_profile(const ProfileContents* contents);
HChar* run_files_write_massif(void);
