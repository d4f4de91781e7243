// SPDX-License-Identifier: GPL-2.0-or-later
// Tells of the program's memory that the kernel reads and writes. Valgrind has room for only one listener.

#pragma once

#include "platform/host.h"

#include "pub_tool_tooliface.h"

typedef struct {
   // Before a system call, which may fail or read only a part. The range may be a bad one.
   void (*offered)(ThreadId tid, Addr start, SizeT length);
   void (*written)(CorePart part, ThreadId tid, Addr start, SizeT length);
} KernelListener;

// Either member may be NULL.
void kernel_accesses_subscribe(const KernelListener* listener);
