// SPDX-License-Identifier: GPL-2.0-or-later
// Reads a seccomp filter that the program is about to install, to learn which of our calls it would punish.

#pragma once

#include <linux/filter.h>

#include "core/base.h"

typedef enum {
   FILTER_ALLOWS_ALL,
   FILTER_ALLOWS_REPORT,   // a thread of the program can write its files, but there can be no companion
   FILTER_ALLOWS_COUNTING, // the hooks can go on, but no file can be written
   FILTER_ALLOWS_NOTHING,
} FilterRoom;

// A call that only fails does no harm. The filter must be readable.
FilterRoom filter_room(const struct sock_fprog* filter);

// We can do without these.
Bool filter_allows_mincore(const struct sock_fprog* filter);
Bool filter_allows_locking(const struct sock_fprog* filter);
Bool filter_allows_timers(const struct sock_fprog* filter);

// Whether a process that has this filter already can load the recorder and run it.
Bool filter_allows_attach(const struct sock_fprog* filter);
