// SPDX-License-Identifier: GPL-2.0-or-later
// The heap of --track=faults: each page that the program has touched, under the stack of its latest fault.

#pragma once

#include "capture/mapping_calls.h"
#include "heap/accounts.h"

#include "pub_tool_vki.h"

extern Heap faults_heap;

// What the next access to a page would find. After a read or a fork, the first write faults once more.
typedef enum { PAGE_ABSENT, PAGE_READ_ONLY, PAGE_WRITABLE } PageState;

// A PageState for each page, which translated code tests before each access.
// It covers all the addresses that Valgrind hands out, and wraps around beyond them.
enum { TOUCHED_MAP_SIZE = sizeof(Addr) == 4 ? 1 << 20 : 1 << 26 };
extern UChar* faults_touched_map;

static inline PageState faults_state_of(Addr address)
{
   return faults_touched_map[address / VKI_PAGE_SIZE % TOUCHED_MAP_SIZE];
}

void faults_start(void);

// The instruction of `frame` is about to use the address, for which the page must be in the state `needed`.
void faults_touch(Addr address, PageState needed, UnwindRegs frame);

// The same for a system call that may have used the pages. Only those that are in memory now count.
void faults_touch_resident(ThreadId tid, Addr start, Addr end, PageState needed);

// The kernel has taken the pages back: all of them, or those that are no longer in memory.
void faults_release(Addr start, Addr end);
void faults_release_evicted(Addr start, Addr end);

// In both processes after a fork.
void faults_after_fork(Bool is_child);

void faults_apply(ThreadId tid, const MappingChange* change);
