// SPDX-License-Identifier: GPL-2.0-or-later
// Where the guest CPU's ABI keeps thread-local storage, and which registers it keeps across calls.

#pragma once

#include "platform/cpu.h"
#include "platform/range_map.h"

#include "pub_tool_machine.h"

typedef struct {
   const HChar* name; // as Valgrind spells it, but for the case
   UInt number;       // in DWARF
} CpuRegister;

#if defined(VGA_amd64)
#include "platform/tls_amd64.h"
#elif defined(VGA_x86)
#include "platform/tls_x86.h"
#elif defined(VGA_arm64) || defined(VGA_arm)
#include "platform/tls_arm_family.h"
#else
#error "memlab does not know this CPU's thread-local storage"
#endif
