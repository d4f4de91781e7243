// SPDX-License-Identifier: GPL-2.0-or-later
// Shortens the demangled names of functions and classes. The results are interned.

#pragma once

#include "core/support/names.h"

// A C++ name without its parameters and its result, and without template arguments if they are long.
const HChar* short_name(Names* names, const HChar* name);

// The same, without any template arguments.
const HChar* bare_name(Names* names, const HChar* function);
