// SPDX-License-Identifier: GPL-2.0-or-later
// How the guest CPU makes calls.

#pragma once

#include "platform/cpu.h"

// The most that a call of setjmp may push for its arguments.
enum { CPU_SETJMP_PUSH = sizeof(Addr) == 4 && !CPU_HAS_LINK_REGISTER ? 32 : 0 };

#if defined(VGA_amd64)
#include "callgraph/cpu_calls_amd64.h"
#else
#include "callgraph/cpu_calls_other.h"
#endif
