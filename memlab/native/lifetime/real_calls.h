// SPDX-License-Identifier: GPL-2.0-or-later
// The functions of libc for which we stand in.

#pragma once

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/system/calls.h"

#define STAND_IN __attribute__((visibility("default")))

// 32-bit CPUs have an older call with 16-bit user ids under the plain name.
#ifdef __NR_setuid32
#define WIDE_IDS(name) __NR_##name##32
#else
#define WIDE_IDS(name) __NR_##name
#endif

#define REAL_CALLS(each)                                                                                    \
   each(sigaction) each(signal) each(sysv_signal) each(quick_exit) each(execve) each(execvpe) each(fexecve) \
      each(posix_spawn) each(posix_spawnp) each(setuid) each(setreuid) each(setresuid) each(sigwait)        \
         each(signalfd) each(epoll_create) each(wait4) each(waitid) each(waitpid)

#define AS_POINTER(name) __typeof__(&name) name; // NOLINT(bugprone-macro-parentheses): it declares a member

typedef struct {
   REAL_CALLS(AS_POINTER)
   sighandler_t (*sigset)(int number, sighandler_t handler); // its declaration is marked as deprecated
} RealCalls;

extern RealCalls libc;

// Another library's constructor may call a stand-in before ours has run, so each of them starts with this.
void real_calls_find(void);

// Whether the program's calls reach our stand-ins. They do not if we were loaded with dlopen.
Bool real_calls_are_replaced(void);

// Turns the kernel's result into libc's.
long with_errno(long result);
