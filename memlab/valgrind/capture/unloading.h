// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps sites right, and their names known, while libraries are unloaded and loaded again.

#pragma once

#include "platform/host.h"

void unloading_start(void);

// A number that tells apart the files that have had these addresses, one after another. 0 for the first ones.
ULong unloading_tenants_of(const Addr* ips, UInt n_ips);
