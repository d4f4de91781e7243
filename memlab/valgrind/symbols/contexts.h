// SPDX-License-Identifier: GPL-2.0-or-later
// Sites as Valgrind's execution contexts, which it can print and match against suppressions.

#pragma once

#include "core/accounts/sites.h"

#include "pub_tool_execontext.h"

// The stack as memcheck would have recorded it: the allocator's own frame first, and --num-callers in all.
ExeContext* site_context(Site* site);

// The same, cut at `depth` frames. Equal stacks give the same context.
ExeContext* site_context_prefix(const Site* site, UInt depth);

// Writes those addresses, and gives their number.
UInt site_context_ips(const Site* site, Addr* ips, UInt depth);

// Whether --num-callers leaves outer frames out of the context.
Bool site_context_is_cut(const Site* site);

// Prints the context to the log or as XML, with a line after it if it is cut.
void site_context_print(Site* site);
