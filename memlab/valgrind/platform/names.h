// SPDX-License-Identifier: GPL-2.0-or-later
// The tool's one table of interned strings.

#pragma once

#include "core/support/names.h"
#include "platform/host.h"

extern Names all_names;

const HChar* name_intern(const HChar* text);
