// SPDX-License-Identifier: GPL-2.0-or-later
// What every file may use from Valgrind's core: types, memory, strings, assertions and formatting.
// The native unit tests supply just these, so a file that includes no other core header runs there too.

#pragma once

#include "config.h"

#include "pub_tool_basics.h"
#include "pub_tool_libcassert.h"
#include "pub_tool_libcbase.h"
#include "pub_tool_libcprint.h"
#include "pub_tool_mallocfree.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN_OF(a, b) ((a) < (b) ? (a) : (b))
#define MAX_OF(a, b) ((a) > (b) ? (a) : (b))
#define COMPARE(a, b) ((a) < (b) ? -1 : (a) > (b))

#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define NEVER_INLINE __attribute__((noinline))

// Zeroed memory for big tables. Only the pages that are written cost anything.
void* host_map(SizeT bytes);
void host_unmap(void* memory, SizeT bytes);
