// SPDX-License-Identifier: GPL-2.0-or-later
// What the recorder knows of each thread of the program.

#pragma once

#include "core/accounts/ledger.h"

// Saves a load for each use of a variable in another file.
#define HIDDEN __attribute__((visibility("hidden")))

// Once its thread is gone, a record serves a later one, which then takes over the lane.
typedef struct Thread {
   struct Thread* next;
   UInt number; // from 0, in order of creation
   Int tid;
   Addr routine; // that it started in, or 0
   Addr stack_low, stack_high;
   Bool knows_stack_size; // if not, `stack_low` goes down as the stack is seen in use
   Bool has_ended;        // its start routine is over, though it may still allocate and free
   struct Lane* lane;     // its counters, once it has any
   UInt generation;       // of the recording that they belong to
} Thread;

// This is a root of the leak search, so it must never point at a block.
typedef struct {
   ULong until_sample; // the bytes that the thread may allocate unrecorded
   Addr hook_sp;       // not 0 while the thread is in a hook, or in the allocator below one
   struct Lane* lane;  // that of `thread`, once it is set up for this thread
   UInt generation;    // of the recording that `lane` belongs to
   // What the hook has to do as it leaves.
   union {
      struct {
         Bool must_park;   // a signal handler sets this. The hook clears it, and calls halting_park
         UChar alarms_due; // a set of AlarmKind
         Bool has_backlog; // of events
         Bool went_deep;   // it has used more of the stack than usual
      };
      UInt duties;
   };
   Bool is_resizing; // the map of blocks has neither the old block of its realloc nor the new one
   Thread* thread;   // NULL until the thread is first seen
} ThisThread;

extern __thread ThisThread this_thread;

ALWAYS_INLINE Bool thread_is_in_hook(void)
{
   return __atomic_load_n(&this_thread.hook_sp, __ATOMIC_RELAXED) != 0;
}

// `on_end` runs on each known thread as it ends.
void threads_start(void (*on_end)(void));

// Unless this is NULL, each thread calls it when it gets its record, and when it ends.
extern void (*threads_listener)(Bool has_ended);

// Gives the calling thread its record if it has none. NULL if there is no memory. Not for signal handlers.
Thread* threads_adopt(void);

// The creator of a thread takes the number, and the new thread adopts it first of all.
UInt threads_take_number(void);
void threads_return_number(UInt number);
void threads_adopt_new(UInt number, SizeT stack_size);

// All records. The list only grows, at its head.
Thread* threads_first(void);

void threads_in_forked_child(void);

ThreadName thread_own_name(void);
