// SPDX-License-Identifier: GPL-2.0-or-later
// Which memory belongs to which thread: the frames of its stack, and its thread-local storage.

#pragma once

#include "core/holders/variables.h"

// A thread as its host sees it.
typedef struct {
   UInt number; // from 0
   UInt epoch;
   Addr stack_start, stack_end;
   SizeT red_zone;
   // Each needs only `ip`, `sp`, `fp`, `caller_sp` and `binary`. The last one's `caller_sp` is 0.
   const StackFrame* frames;
   UInt n_frames;
   Addr storage_start, storage_end; // of its variables and its descriptor; it may err on the wide side
   Addr thread_pointer;
   // The executable's own variables.
   const Binary* executable;
   Addr own_start, own_end;
} ThreadSketch;

typedef struct {
   Addr start, end;
   UInt thread; // an index into `threads`
   UInt frame;  // an index into `frames` plus 1, or 0
   Bool is_local_storage;
} ThreadPart;

typedef VECTOR(ThreadPart) ThreadParts;

// The host sets the first three members, and zeroes the rest.
typedef struct {
   const View* view;
   Variables* variables;
   // Names a variable of the executable from its offset, without the analyser. It may be NULL.
   const HChar* (*thread_local_symbol)(Addr offset, Addr* start);
   VECTOR(ThreadSketch) threads;
   VECTOR(StackFrame) frames;
   ThreadParts parts;
   ThreadParts stacks; // have what is in no part
} ThreadMemory;

// The frames are copied. Finish after the last thread.
void thread_memory_add(ThreadMemory* memory, const ThreadSketch* thread);
void thread_memory_finish(ThreadMemory* memory);
void thread_memory_free(ThreadMemory* memory);

// False if the word is no thread's. Then `*next` is lowered to where a thread's memory starts.
Bool thread_memory_owner(const ThreadMemory* memory, Addr address, RootName* owner, Addr* next);

// The frame whose variable a register has, if there is one. `thread` counts from 1, and `number` is DWARF's.
Bool thread_memory_owner_of_register(const ThreadMemory* memory, UInt thread, UInt number, RootName* owner);
