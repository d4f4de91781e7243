// SPDX-License-Identifier: GPL-2.0-or-later
// mallinfo, mallinfo2, malloc_info, malloc_stats and malloc_trim, for memlab's allocator.

#pragma once

#include "platform/host.h"

void heap_reports_start(void);

// For a function whose entry point has ACTION_REPORT.
void heap_reports_replace(Addr function, const HChar* symbol);
