// SPDX-License-Identifier: GPL-2.0-or-later
// Counts in messages. Only the lines that must match memcheck's say "1 blocks".

#pragma once

// Gives the count and its plural ending, for a format such as "%llu block%s".
#define COUNTED(count) (ULong)(count), (count) == 1 ? "" : "s"
