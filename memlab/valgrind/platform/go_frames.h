// SPDX-License-Identifier: GPL-2.0-or-later
// The way from a call of C back into the goroutine that made it.

#pragma once

#include "platform/cpu.h"
#include "platform/system.h"

// Go keeps frame pointers on its 64-bit CPUs only.
enum { GO_HAS_FRAME_CHAIN = VG_WORDSIZE == 8 };

// What a frame pointer points at.
typedef struct {
   Addr caller;
   Addr return_address;
} GoFrame;

// The innermost frame on the goroutine's stack, from the registers in runtime.asmcgocall. May be any number.
static inline Addr go_first_frame(const UnwindRegs* regs)
{
#if defined(VGA_arm64)
   // The frame pointer is overwritten. The goroutine, which starts with its stack's bounds, is saved with the
   // number of bytes in use on that stack.
   const Addr* saved = (const Addr*)regs->sp;
   if (!system_is_readable(regs->sp, 2 * sizeof(Addr)) || !system_is_readable(saved[0], 2 * sizeof(Addr)))
      return 0;
   return ((const Addr*)saved[0])[1] - saved[1] - sizeof(Addr);
#else
   return regs->fp;
#endif
}
