// SPDX-License-Identifier: GPL-2.0-or-later
// What memlab takes from Valgrind in order to act at moments that the tool interface does not offer:
// before the program is loaded, before exec, and while all of the program's threads wait.

#pragma once

#include "platform/internals.h"

// The program cannot use descriptors from the hard limit upwards. It may lower the soft limit itself.
extern Int VG_(fd_soft_limit);
extern Int VG_(fd_hard_limit);

// 0 under --vgdb=no.
extern Int VG_(clo_vgdb);

// The lock that a thread must hold to run the program's code or the tool's. These two need no ThreadId.
void VG_(acquire_BigLock_LL)(const HChar* who);
void VG_(release_BigLock_LL)(const HChar* who);

// Lets go of that lock for a moment.
void VG_(vg_yield)(void);

// Starts a thread that Valgrind does not manage. Gives its id, or minus an errno. Each CPU has its own name
// for this function.
typedef Word CoreClone(
   Word (*run)(void*), void* stack_top, Word flags, void* argument, Int* child_id, Int* parent_id, void* tls);

// The rest are only wrapped.
typedef enum { CORE_THREAD_WAITS_IN_SYSCALL = 3 } CoreThreadStatus;
void VG_(release_BigLock)(ThreadId tid, CoreThreadStatus status, const HChar* who);
void VG_(invoke_gdbserver)(Int check);
Int VG_(kill)(Int pid, Int signal);
SysRes VG_(pre_exec_check)(const HChar* program, Int* fd, Bool allows_setuid);
Int VG_(sigtimedwait_zero)(const vki_sigset_t* awaited, vki_siginfo_t* info);
void VG_(split_up_argv)(Int count, HChar** arguments);

// The tool defines this. It runs once Valgrind's options are gathered, before they are parsed and before the
// program is looked for. Valgrind may give up without calling the tool again.
void tool_before_program(void);

// Called when Valgrind has found that an exec will succeed, and all threads are still there.
extern void (*internals_before_exec)(ThreadId tid, Bool is_traced);

// Called before a thread gives up the lock for a system call that may block.
extern void (*internals_before_waiting)(ThreadId tid);

// For a thread of memlab's own: gives it Valgrind to itself. False if vgdb has Valgrind, which it takes
// without the lock.
Bool internals_enter_core(void);
void internals_leave_core(void);

// In a forked child. The fork may have come while that thread was leaving.
void internals_forget_visitor(void);

// Just past the last word of Valgrind's command line, whose texts are the ones that `ps` shows.
HChar** internals_end_of_arguments(void);
