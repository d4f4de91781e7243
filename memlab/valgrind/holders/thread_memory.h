// SPDX-License-Identifier: GPL-2.0-or-later
// Which memory belongs to which thread: the frames of its stack, and its thread-local storage.

#pragma once

#include "platform/range_map.h"
#include "symbols/binaries.h"

// The frames of a thread lie next to each other, from the innermost.
typedef struct {
   Addr ip, sp, fp, caller_sp;
   const Binary* binary;
   FrameId owner;
   UInt thread;
   Bool is_innermost, is_outermost;
   Bool has_named_callers; // it or one of them has debug information
} StackFrame;

typedef struct {
   UInt thread; // its number
   Bool is_local_storage;
   Addr thread_pointer; // of local storage
   UInt frame;          // of a stack: an index into `frames` plus 1, or 0
} ThreadPart;

typedef struct {
   RangeMap ranges; // to indexes into `parts`
   VECTOR(ThreadPart) parts;
   VECTOR(StackFrame) frames;
} ThreadMemory;

// By the time of the search at exit Valgrind has let go of the threads, so each is looked at as it ends.
void thread_memory_note_ended(ThreadId tid);

// The thread is ending by itself, and not with the process.
void thread_memory_note_leaving(ThreadId tid);
void thread_memory_note_created(ThreadId child);

ThreadMemory thread_memory_find(void);
void thread_memory_free(ThreadMemory* memory);
