// SPDX-License-Identifier: GPL-2.0-or-later
// Memory for the allocator's side tables, which goes back to the kernel when they shrink for good.
// Valgrind's own allocator would keep it.

#pragma once

#include "platform/host.h"

void* records_take(SizeT bytes);
void records_give_back(void* memory, SizeT bytes);
