// SPDX-License-Identifier: GPL-2.0-or-later
// Totals over the whole heap, for the log and the profile.

#pragma once

#include "core/writers/leak_report.h"

// As memcheck counts them: ignored and malloc-like blocks are in use, and pool chunks are not.
HeapUsage usage_of_heap(void);

// By site id: live bytes in pages that are in memory. Free it with VG_(free).
ULong* usage_resident_by_site(void);
