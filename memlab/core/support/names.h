// SPDX-License-Identifier: GPL-2.0-or-later
// Interned strings: equal texts share one copy, which lasts, so they can be compared by address.

#pragma once

#include "platform/host.h"

const HChar* name_intern(const HChar* text);

// A small number, counted from 1, that is unique to an interned name.
UInt name_number(const HChar* interned);
