// SPDX-License-Identifier: GPL-2.0-or-later
// Runs the examiner for a job, and writes into its files.

#pragma once

#include "native/recording/recording.h"
#include "native/snapshots/job.h"

// Without an image there are no verdicts. It sets all of `findings`, and `is_complete` last.
// `doubt` is NULL, or says why the image may lack pointers.
void examine(Job* job, const RecordingCopy* counters, const Image* image, HeldPointers held,
   const HChar* doubt, Findings* findings);
