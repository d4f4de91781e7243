// SPDX-License-Identifier: GPL-2.0-or-later
// Where the guest CPU's ABI keeps thread-local storage.

#pragma once

#include "platform/cpu.h"
#include "support/range_map.h"

#include "pub_tool_machine.h"

#if defined(VGA_amd64)
#include "holders/cpu_amd64.h"
#elif defined(VGA_x86)
#include "holders/cpu_x86.h"
#elif defined(VGA_arm64) || defined(VGA_arm)
#include "holders/cpu_arm_family.h"
#else
#error "memlab does not know this CPU's thread-local storage"
#endif
