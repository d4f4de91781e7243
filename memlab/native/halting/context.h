// SPDX-License-Identifier: GPL-2.0-or-later
// The registers that the kernel has saved for a signal handler.

#pragma once

#include <ucontext.h>

#include "image/model/image.h"

enum { N_CALL_ARGUMENTS = 6 };

// The result of a system call replaces its number on amd64, and its first
// argument on ARM.
#if defined(__x86_64__)
#define CONTEXT_IP(context) ((context)->uc_mcontext.gregs[REG_RIP])
#define CONTEXT_SP(context) ((Addr)(context)->uc_mcontext.gregs[REG_RSP])
#define CONTEXT_RESULT(context) ((context)->uc_mcontext.gregs[REG_RAX])
#elif defined(__aarch64__)
#define CONTEXT_IP(context) ((context)->uc_mcontext.pc)
#define CONTEXT_SP(context) ((Addr)(context)->uc_mcontext.sp)
#define CONTEXT_RESULT(context) ((context)->uc_mcontext.regs[0])
#else
#define CONTEXT_IP(context) ((context)->uc_mcontext.arm_pc)
#define CONTEXT_SP(context) ((Addr)(context)->uc_mcontext.arm_sp)
#define CONTEXT_RESULT(context) ((context)->uc_mcontext.arm_r0)
#endif

// The signals that the interrupted code had blocked. Signal 1 is the lowest bit.
typedef ULong SignalSet;

#define SIGNAL_BIT(number) (1ULL << ((number)-1))
#define ALL_SIGNALS (~(SignalSet)0)

static inline SignalSet context_blocked(const ucontext_t* context)
{
   return *(const SignalSet*)&context->uc_sigmask;
}

// The length of the instruction that makes a system call.
UInt context_call_length(const ucontext_t* context);

// Whether the last instruction that ran was a system call.
Bool context_follows_system_call(const ucontext_t* context);

void context_call_arguments(const ucontext_t* context, long arguments[N_CALL_ARGUMENTS]);

Addr own_thread_pointer(void);

// Sets the registers, the vectors, `ip` and `sp`. Only the kernel's contexts have vectors: what getcontext
// leaves out holds nothing that a caller may rely on.
void context_to_thread(const ucontext_t* context, ImageThread* thread);
