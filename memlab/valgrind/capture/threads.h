// SPDX-License-Identifier: GPL-2.0-or-later
// The program's threads, and the moments at which Valgrind starts and stops running them.

#pragma once

#include "core/support/vector.h"
#include "platform/range_map.h"

typedef struct {
   UInt number;      // from 0, in order of creation. Valgrind reuses its own ids
   Bool is_starting; // created, but yet to run
   Bool is_alive;
   Bool was_alive_at_end;
   Bool is_in_syscall;
   Bool is_in_request;
   Bool is_exiting; // by a call of its own
   Addr first_sp;
   Range alternate_stack;
   Addr interrupted_at; // the lowest live address of the stack that it left for the alternate one
   Addr context_sp;     // in the context that it last switched to
} Thread;

// So that a server with a thread for each request keeps a small profile, the last number stands for the rest.
enum { MAX_THREAD_NUMBERS = 1000 };

// `on_first_thread` runs before Valgrind loads suppressions, and after it has read the program's symbols.
void threads_register(void (*on_first_thread)(void));

Thread* thread_of(ThreadId tid);

// Those that are starting count too.
UInt threads_count_alive(void);

void threads_set_name(ThreadId tid, Addr name);

// The program is ending, and takes with it all threads that are still alive.
void threads_note_process_end(void);

// In a forked child, where only this thread goes on.
void threads_keep_only(ThreadId tid);
