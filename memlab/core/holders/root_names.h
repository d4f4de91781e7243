// SPDX-License-Identifier: GPL-2.0-or-later
// What a root is called.

#pragma once

#include "core/holders/owners.h"

// Whether an offset in such a root tells a programmer anything.
static inline Bool root_has_offsets(const RootName* name)
{
   return name->kind == HOLDER_DATA || name->address != 0;
}

// These give interned texts.
const HChar* keeper_label(const View* view, const Keeper* keeper);
const HChar* root_label(const View* view, const RootName* name);
