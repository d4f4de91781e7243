// SPDX-License-Identifier: GPL-2.0-or-later
// Stands in for gperftools' heap profiler, which sees no blocks once memlab serves them.

#pragma once

#include "platform/host.h"

void gperftools_start(void);

void gperftools_note_signal(Int signal);
void gperftools_note_fork(void);
