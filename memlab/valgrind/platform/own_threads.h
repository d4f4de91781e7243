// SPDX-License-Identifier: GPL-2.0-or-later
// Makes threads and processes that run the tool's own code.

#pragma once

#include "platform/host.h"

#if defined(VGA_amd64)
#include "platform/internals_amd64.h"
#define CORE_CLONE do_syscall_clone_amd64_linux
#elif defined(VGA_x86)
#include "platform/internals_x86.h"
#define CORE_CLONE do_syscall_clone_x86_linux
#elif defined(VGA_arm64)
#include "platform/internals_arm64.h"
#define CORE_CLONE do_syscall_clone_arm64_linux
#else
#include "platform/internals_arm.h"
#define CORE_CLONE do_syscall_clone_arm_linux
#endif

// It exits when `run` returns. Gives its id, or minus an errno.
static inline Int own_thread_clone(Word (*run)(void*), void* argument, UChar* stack_end, UInt flags)
{
   return (Int)CORE_CLONE(run, stack_end, flags, argument, NULL, NULL, NULL);
}
