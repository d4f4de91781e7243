// SPDX-License-Identifier: GPL-2.0-or-later
// Empties the recorder's events into the file of --event-log.

#pragma once

#include "common/files/out_file.h"
#include "common/options/option_table.h"
#include "core/accounts/process.h"

// Once the options are known, and before anything is recorded.
void event_file_prepare(void);

void event_file_start(void);
void event_file_in_forked_child(void);

// For the companion. Gives when to call it again.
ULong event_file_poll(void);

void event_file_drain(void);
void event_file_end(Ending ending);
void event_file_visit_descriptors(DescriptorVisitor visit, void* context);
