// SPDX-License-Identifier: GPL-2.0-or-later
// What the parts of a recording share: its switches, its lock and its private memory.

#pragma once

#include "native/recording/layout.h"
#include "native/threads/threads.h"

#ifdef __aarch64__
#define LARGEST_PAGE 65536
#else
#define LARGEST_PAGE 4096
#endif

// This has a page to itself, which a fork wipes. So a child that was made without glibc's fork, which tells
// us nothing, records nothing in its parent's file.
typedef struct {
   UInt plain_key; // the complement of the generation while no block needs special care, or else 0
   Bool is_on;
} __attribute__((aligned(LARGEST_PAGE))) Gate;

extern HIDDEN Gate gate;

typedef struct {
   TablesHeader* header;
   UInt generation; // counts the recordings of this process
   UInt depth;      // of a stack
   ULong sample_bytes;
   Bool clears_blocks;
   Bool is_profiling;
   Bool has_scopes;
   Bool logs_events;
   const HChar* gap;
   void (*leave_hook)(void); // hooks/ sets this
} RecorderState;

extern HIDDEN RecorderState recorder;

// Whether the calling thread has a lane, and may take the shortest path.
ALWAYS_INLINE Bool recording_is_plain(void)
{
   return this_thread.generation == ~__atomic_load_n(&gate.plain_key, __ATOMIC_RELAXED);
}

ALWAYS_INLINE Bool recording_is_on(void)
{
   return __atomic_load_n(&gate.is_on, __ATOMIC_ACQUIRE);
}

// First of all, on a thread that the hook on pthread_create has started.
void recording_note_new_thread(UInt number, SizeT stack_size);

void gate_protect(void);

// Call it after any change to the switches of `recorder`.
void gate_set(Bool is_on);

typedef struct {
   Int state;
} Mutex;

void mutex_lock(Mutex* mutex);
void mutex_unlock(Mutex* mutex);

// For all that is rare: new records, the timeline and scopes. Take it only inside a hook,
// so that no halted thread has it, and before the lock of image/runtime.
void recording_lock(void);
Bool recording_try_lock(void);
void recording_unlock(void);

// The same outside a hook. The thread counts as being in one meanwhile, so a halt has to wait for it.
Addr recording_enter(void);
Addr recording_enter_and_lock(void);
void recording_unlock_and_leave(Addr outer_hook);

// Zeroed memory that lasts as long as the recording; or NULL, and the recording then has a gap. It needs the
// lock.
void* private_take(SizeT bytes);
void private_free_all(void);

// The core ends the process if it runs out of memory, so ask this before using its containers.
Bool memory_is_at_hand(SizeT bytes);

void recording_lacks_memory(void);

// Microseconds since the recording started.
ULong clock_us(void);
void clock_start(void);

// A sparse array of pointers by site number. Any thread may read it while one writes.
enum { INDEX_PAGE_BITS = 9 };

typedef struct {
   void** pages[1 << (SITE_BITS - INDEX_PAGE_BITS)];
} SiteIndex;

ALWAYS_INLINE void* site_index_get(const SiteIndex* index, UInt site)
{
   void** page = __atomic_load_n(&index->pages[site >> INDEX_PAGE_BITS], __ATOMIC_ACQUIRE);
   return LIKELY(page) ? page[site % (1 << INDEX_PAGE_BITS)] : NULL;
}

// NULL if there is no memory. It needs the lock.
void** site_index_slot(SiteIndex* index, UInt site);
