// SPDX-License-Identifier: GPL-2.0-or-later
// The two files of every run. A process keeps the names that it first gave them, whatever %n says later.

#pragma once

#include "output/profile.h"

// These give NULL, after saying why, if the file can have no name.
const HChar* run_files_profile_path(void);
const HChar* run_files_massif_path(void);

// These give the path, to be freed with VG_(free); or NULL after saying what went wrong.
HChar* run_files_write_profile(const ProfileContents* contents);
HChar* run_files_write_massif(void);
