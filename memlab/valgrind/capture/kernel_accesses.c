// SPDX-License-Identifier: GPL-2.0-or-later
// Passes Valgrind's events about system calls' buffers on to each listener.

#include "capture/kernel_accesses.h"

#include "core/support/vector.h"
#include "platform/system.h"

static VECTOR(KernelListener) listeners;

static void on_offered(CorePart part, ThreadId tid, const HChar* what, Addr start, SizeT length)
{
   vector_for_each (listener, &listeners)
      if (listener->offered && part == Vg_CoreSysCall && length > 0)
         listener->offered(tid, start, length);
}

static void on_string_offered(CorePart part, ThreadId tid, const HChar* what, Addr start)
{
   Addr end = start;
   while ((end != start && !VG_IS_PAGE_ALIGNED(end)) || system_page_is_readable(end))
      if (*(const HChar*)end++ == '\0')
         break;
   on_offered(part, tid, what, start, end - start);
}

static void on_written(CorePart part, ThreadId tid, Addr start, SizeT length)
{
   vector_for_each (listener, &listeners)
      if (listener->written && length > 0)
         listener->written(part, tid, start, length);
}

void kernel_accesses_subscribe(const KernelListener* listener)
{
   vector_push(&listeners, *listener);
   VG_(track_post_mem_write)(on_written);
   if (listener->offered) {
      VG_(track_pre_mem_read)(on_offered);
      VG_(track_pre_mem_read_asciiz)(on_string_offered);
   }
}
