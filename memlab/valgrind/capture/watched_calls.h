// SPDX-License-Identifier: GPL-2.0-or-later
// Watches a function's entry and its return while the real function runs. The program's stack is left as it
// is, so exceptions, debuggers and tail calls work as they do unwatched.

#pragma once

#include "platform/cpu.h"

enum { MAX_WATCHED_ARGUMENTS = 16 };

typedef struct WatchedCall {
   const struct Watcher* watcher;
   UnwindRegs caller; // for site_of_stack, at the entry or at the return
   Addr older_limit;  // the lowest stack pointer at which one of the thread's older calls ends
   ULong notes[3];    // for the watcher, from the entry to the return
   UWord arguments[MAX_WATCHED_ARGUMENTS];
} WatchedCall;

// The clock is up to date in each callback.
typedef struct Watcher {
   // `outer` is the innermost call of the same group that this one runs inside, or NULL. Gives whether to
   // follow the call to its end. Only a call that is followed can be another's `outer`.
   Bool (*on_entry)(WatchedCall* call, const WatchedCall* outer);

   // These may be NULL. A call is abandoned by an exception, a longjmp or the end of its thread.
   void (*on_return)(const WatchedCall* call, UWord result);
   void (*on_abandoned)(const WatchedCall* call);

   UInt n_arguments; // how many integer arguments to keep
   const void* group;
   const void* data;
} Watcher;

// Call it from a feature's `start`. Without it nothing is watched, and returns cost nothing extra.
void watch_calls_enable(void);

// When the function's object is loaded. The watcher must last. A function may have several.
void watch_function(Addr function, const Watcher* watcher);

// The same for a function that may have run already.
void watch_running_function(Addr function, const Watcher* watcher);

// In a callback: the next call of the same group further out, or NULL.
const WatchedCall* watched_call_outer(const WatchedCall* call);
