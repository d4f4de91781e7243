// SPDX-License-Identifier: GPL-2.0-or-later
// Notes that hooks make around a call that may sleep. They tell what the kernel will not: when a timeout
// began, and the call's number or first argument.

#pragma once

#include "core/base.h"

// It must be a local variable of the function that makes the call.
typedef struct CallNote {
   long number; // UNKNOWN_CALL where libc chooses
   long arguments[2];
   ULong start_ns; // 0 unless the call has a relative timeout
   const struct CallNote* outer;
} CallNote;

// A handler may leave by longjmp, so this can be out of date.
extern __thread const CallNote* call_note;

ALWAYS_INLINE void call_note_begin(CallNote* note)
{
   note->outer = call_note;
   __atomic_signal_fence(__ATOMIC_SEQ_CST);
   call_note = note;
   __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

ALWAYS_INLINE void call_note_end(const CallNote* note)
{
   __atomic_signal_fence(__ATOMIC_SEQ_CST);
   call_note = note->outer;
}

ULong monotonic_ns(void);

// For the hook on `syscall`. It gives the kernel's result.
long halting_system_call(long number, long a, long b, long c, long d, long e, long f);
