// SPDX-License-Identifier: GPL-2.0-or-later
// How the guest CPU makes calls.

#pragma once

#include "platform/cpu.h"

#if defined(VGA_amd64)
#include "callgraph/cpu_calls_amd64.h"
#else
#include "callgraph/cpu_calls_other.h"
#endif
