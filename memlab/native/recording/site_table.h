// SPDX-License-Identifier: GPL-2.0-or-later
// The stacks that have allocated, and the objects that they lead through.

#pragma once

#include "native/recording/state.h"
#include "native/stacks/stacks.h"

Bool site_table_start(void);

// It takes the lock only for a new site. `flags` may have SITE_IS_IGNORED or SITE_IS_MAPPING. NULL if there
// is no room.
const SiteRecord* site_table_intern(const Callee* callee, UInt flags, const Stack* stack);

const SiteRecord* site_table_get(UInt number);
UInt site_table_count(void);

// Brings the records of the loaded objects up to date. It needs the lock.
void site_table_note_objects(void);

// In a forked child, so that its own blocks get new sites.
void site_table_inherit(void);
