// SPDX-License-Identifier: GPL-2.0-or-later
// Writes the native profile, which docs/format.md specifies.

#pragma once

#include "capture/process.h"
#include "core/leaks/loss_records.h"
#include "output/out_file.h"
#include "symbols/symbols.h"

enum { PROFILE_VERSION = 1 };

typedef struct ProfileContents {
   Ending ending;
   const LossRecords* records; // of the latest search, or NULL if none was made for this profile
} ProfileContents;

void profile_write(OutFile* file, const ProfileContents* contents);

// For features, as they write their fields: the site's index in its heap's "stacks", or -1 if it has none.
Int profile_stack_index(const Site* site);

// Its field "process" and its frames, which the event log has too.
struct Json;
void profile_write_process(struct Json* json);
void profile_write_frame(struct Json* json, const Frame* frame);
