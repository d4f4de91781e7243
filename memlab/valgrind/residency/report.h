// SPDX-License-Identifier: GPL-2.0-or-later
// Resident memory and page faults, in the profile and in the log.

#pragma once

#include "core/writers/json.h"
#include "residency/rss.h"

void report_write_rss(Json* json, const Rss* rss);

void report_print_rss(const Rss* rss);
void report_print_faults(const Heap* heap);
