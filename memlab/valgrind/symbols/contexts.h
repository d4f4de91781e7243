// SPDX-License-Identifier: GPL-2.0-or-later
// Sites as Valgrind's execution contexts, which it can print and match against suppressions.

#pragma once

#include "core/accounts/sites.h"
#include "platform/host.h"

#include "pub_tool_execontext.h"

// The stack as memcheck would have recorded it: the allocator's own frame first, and --num-callers in all.
ExeContext* site_context(Site* site);

// Prints the context to the log or as XML, with a line after it if it is cut.
void site_context_print(Site* site);
