// SPDX-License-Identifier: GPL-2.0-or-later
// The heap of --track=faults: each page that the program has touched, under the stack that did so first.

#pragma once

#include "heap/heap.h"
#include "residency/mapping_calls.h"

extern Heap faults_heap;

// A byte for each page, which translated code tests before each access: 0 unless the page has been touched.
// It covers all the addresses that the core hands out, and wraps around beyond them.
enum { TOUCHED_MAP_SIZE = sizeof(Addr) == 4 ? 1 << 20 : 1 << 26 };
extern UChar* faults_touched_map;

void faults_start(void);

// The instruction of `frame` is about to use the address.
void faults_touch(Addr address, UnwindRegs frame);

void faults_apply(ThreadId tid, const MappingChange* change);
