// SPDX-License-Identifier: GPL-2.0-or-later
// Describes the program's threads to the core.

#pragma once

#include "core/holders/thread_memory.h"
#include "symbols/binaries.h"

// By the time of the search at exit Valgrind has let go of the threads, so each is looked at as it ends.
void thread_memory_note_ended(ThreadId tid);

// The thread is ending by itself, and not with the process.
void thread_memory_note_leaving(ThreadId tid);
void thread_memory_note_created(ThreadId child);

void thread_memory_add_all(ThreadMemory* memory);
