// SPDX-License-Identifier: GPL-2.0-or-later
// Reads a file at an offset, and tests memory without touching it.

#pragma once

#include <asm/errno.h>

#include "common/system/calls.h"

static inline long system_read_at(long file, void* into, SizeT size, ULong offset)
{
#ifdef __arm__
   return SYSTEM_CALL(pread64, file, into, size, 0, offset, offset >> 32);
#else
   return SYSTEM_CALL(pread64, file, into, size, offset, offset >> 32);
#endif
}

// Whether the page of this address can be read. The kernel copies a new signal mask before it sees that the
// request is invalid. No seccomp filter forbids this call, and it is among the quickest.
static inline Bool system_can_read(Addr address)
{
   Addr word = address & ~(Addr)(sizeof(ULong) - 1);
   return word && SYSTEM_CALL(rt_sigprocmask, -1, word, 0, sizeof(ULong)) != -EFAULT;
}
