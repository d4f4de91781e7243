// SPDX-License-Identifier: GPL-2.0-or-later
// Splits the program's resident memory by what it is used for.

#pragma once

#include "core/accounts/census.h"
#include "heap/accounts.h"

// `blocks` are those of the program's allocator. Free the result's `pinning`.
Rss rss_measure(const BlockTable* blocks);
