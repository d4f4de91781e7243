// SPDX-License-Identifier: GPL-2.0-or-later
// The running process that the user has named, as /proc describes it.

#pragma once

#include "core/accounts/process.h"

typedef struct {
   Int pid;
   Int task;    // a thread that has not ended. The first one may have, and /proc then says little about it
   Int folder;  // /proc/TASK
   Int threads; // /proc/PID/task
   SizeT page_size;
} Target;

typedef VECTOR(Int) ThreadIds;

// Refuses a process that does not exist, or that we may not or cannot read. A thread's id stands for its
// process.
Target target_open(Int pid);

// Waits until no other inspector copies the process or attaches to it. Our turn lasts until the descriptor is
// closed.
Int target_await_turn(const Target* target);

// Gives a descriptor of a file in its folder, or refuses.
Int target_open_file(const Target* target, const HChar* name, Int flags);

// Refuses with the cause and the remedy. `error` is what ptrace or open has set errno to.
__attribute__((noreturn)) void target_refuse_access(const Target* target, Int tid, Int error);

ThreadIds target_list_threads(const Target* target);

// A file of one of its threads, or NULL. Free it with host_free.
HChar* target_read_thread_file(const Target* target, Int tid, const HChar* name);

// The letter that `ps` shows, and 'X' if the thread is gone.
HChar target_thread_state(const Target* target, Int tid);
Bool target_thread_has_ended(const Target* target, Int tid);

// A field of a `stat` file, by its number in proc(5).
ULong stat_field(const HChar* stat, UInt number);

Bool target_shares_namespace(const Target* target, const HChar* kind);

// Gives the milliseconds since the process started.
ULong target_describe(const Target* target, Process* process);

ULong monotonic_us(void);
