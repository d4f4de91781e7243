// SPDX-License-Identifier: GPL-2.0-or-later
// Where each CPU's calling convention puts a function's result.

#pragma once

#include "platform/cpu.h"

ALWAYS_INLINE UWord* cpu_result_register(GuestState* state)
{
#if defined(VGA_amd64)
   return (UWord*)&state->guest_RAX;
#elif defined(VGA_x86)
   return (UWord*)&state->guest_EAX;
#else
   return cpu_argument(state, 0);
#endif
}

// At the entry of a function that returns a big struct: where the caller wants it.
static inline Addr cpu_struct_result(GuestState* state)
{
#if defined(VGA_arm64)
   return state->guest_X8;
#else
   return *cpu_argument(state, 0);
#endif
}

// cpu_return for such a function. On x86 it also takes the struct's address off the stack.
static inline Addr cpu_return_struct(GuestState* state)
{
   Addr caller = cpu_return(state, cpu_struct_result(state));
#if defined(VGA_x86)
   state->guest_ESP += sizeof(Addr);
#endif
   return caller;
}
