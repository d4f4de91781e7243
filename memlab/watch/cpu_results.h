// SPDX-License-Identifier: GPL-2.0-or-later
// What the calling convention says about the moment after a function has returned.

#pragma once

#include "platform/cpu.h"

#if defined(VGA_amd64)

ALWAYS_INLINE UWord cpu_result(const GuestState* state)
{
   return state->guest_RAX;
}

// Where a running call keeps its return address, or 0 on a CPU that has no fixed place for it.
ALWAYS_INLINE Addr cpu_return_slot(const UnwindRegs* caller)
{
   return caller->sp - sizeof(Addr);
}

#else
#error "Describe this CPU's results here"
#endif
