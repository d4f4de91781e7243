// SPDX-License-Identifier: GPL-2.0-or-later
// Describes the program's threads to the core.

#include "holders/thread_memory.h"

#include "capture/threads.h"
#include "holders/data_symbols.h"
#include "holders/local_storage.h"
#include "platform/tls.h"

#include "pub_tool_debuginfo.h"
#include "pub_tool_machine.h"
#include "pub_tool_stacktrace.h"
#include "pub_tool_threadstate.h"

enum { MAX_FRAMES = 256 };

typedef struct {
   UInt n_frames;
   Addr ips[MAX_FRAMES];
   Addr sps[MAX_FRAMES];
   Addr fps[MAX_FRAMES];
   Addr stack_start, stack_end;
   Addr thread_pointer;
} ThreadView;

typedef struct {
   Bool is_leaving;
   ThreadView* last_view;
} ThreadEnd;

static ThreadEnd* ends; // by Valgrind's id

static void look_at(ThreadId tid, ThreadView* view)
{
   view->n_frames = VG_(get_StackTrace)(tid, view->ips, MAX_FRAMES, view->sps, view->fps, 0);
   view->stack_end = VG_(thread_get_stack_max)(tid) + 1;
   view->stack_start = view->stack_end - VG_(thread_get_stack_size)(tid);
   view->thread_pointer = cpu_thread_pointer(tid);
}

void thread_memory_note_created(ThreadId child)
{
   if (!ends)
      ends = VG_(calloc)("memlab.holders", VG_N_THREADS, sizeof(ThreadEnd));
   if (ends[child].last_view)
      VG_(free)(ends[child].last_view);
   ends[child] = (ThreadEnd){0};
}

void thread_memory_note_leaving(ThreadId tid)
{
   ends[tid].is_leaving = True;
}

void thread_memory_note_ended(ThreadId tid)
{
   // In a forked child, the other threads are gone already.
   if (ends[tid].is_leaving || ends[tid].last_view || tid != VG_(get_running_tid)())
      return;
   ends[tid].last_view = VG_(malloc)("memlab.holders", sizeof(ThreadView));
   look_at(tid, ends[tid].last_view);
}

static void add_thread(ThreadMemory* memory, UInt number, const ThreadView* view)
{
   static StackFrame frames[MAX_FRAMES];
   DiEpoch epoch = VG_(current_DiEpoch)();
   for (UInt i = 0; i < view->n_frames; i++)
      frames[i] = (StackFrame){view->ips[i], view->sps[i], view->fps[i],
         i + 1 < view->n_frames ? view->sps[i + 1] : 0, binary_of(VG_(find_DebugInfo)(epoch, view->ips[i]))};
   Range storage =
      view->thread_pointer ? cpu_local_storage(view->thread_pointer, local_storage_size()) : (Range){0};
   Range own = local_storage_of_executable(view->thread_pointer);
   thread_memory_add(memory,
      &(ThreadSketch){number, epoch.n, view->stack_start, view->stack_end, VG_STACK_REDZONE_SZB, frames,
         view->n_frames, storage.start, storage.end, view->thread_pointer,
         binary_of(data_symbols_executable()), own.start, own.end});
}

void thread_memory_add_all(ThreadMemory* memory)
{
   for (ThreadId tid = 1; tid < VG_N_THREADS; tid++) {
      static ThreadView view;
      if (thread_of(tid)->is_alive) {
         look_at(tid, &view);
         add_thread(memory, thread_of(tid)->number, &view);
      } else if (ends[tid].last_view) {
         add_thread(memory, thread_of(tid)->number, ends[tid].last_view);
      }
   }
   thread_memory_finish(memory);
}
