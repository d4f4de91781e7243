// SPDX-License-Identifier: GPL-2.0-or-later
// Looks for an allocator in the executable that exports nothing.

#pragma once

#include "core/base.h"

// Whether its symbol table has jemalloc under a prefix, as Rust programs and redis have it. Such a program
// keeps glibc's malloc, and hardly uses it.
Bool executable_has_prefixed_jemalloc(void);
