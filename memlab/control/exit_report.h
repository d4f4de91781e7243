// SPDX-License-Identifier: GPL-2.0-or-later
// Everything that is said and written when the program ends.

#pragma once

#include "platform/host.h"

// Before the program starts.
void exit_report_check_files(void);

void exit_report_write(void);
