// SPDX-License-Identifier: GPL-2.0-or-later
// What every file of this host may use from Valgrind: types, memory, strings, assertions and formatting. The
// native unit tests supply just these, so a file that includes no other header of Valgrind runs there too.

#pragma once

#include "config.h"

#include "pub_tool_basics.h"
#include "pub_tool_libcassert.h"
#include "pub_tool_libcbase.h"
#include "pub_tool_libcprint.h"
#include "pub_tool_mallocfree.h"

#include "core/base.h"
