// SPDX-License-Identifier: GPL-2.0-or-later
// Which memory belongs to which thread.

#include "holders/thread_memory.h"

#include "capture/threads.h"
#include "core/holders/origins.h"
#include "holders/local_storage.h"
#include "platform/tls.h"

#include "pub_tool_aspacemgr.h"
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

static void add_part(ThreadMemory* memory, Addr start, Addr end, ThreadPart part)
{
   if (start >= end)
      return;
   range_map_set(&memory->ranges, start, end, memory->parts.count);
   vector_push(&memory->parts, part);
}

// The function that has the frame, and not one that was inlined into it. What the libraries' frames have is
// mostly their callers' registers, so those go to `*own`: the nearest of the program's own functions so far.
static FrameId owner_of_frame(Addr ip, FrameId* own)
{
   for (FrameId id = all_symbols.resolve(&all_symbols, VG_(current_DiEpoch)().n, ip);; id++) {
      if (frame_is_telling(&all_symbols, &all_symbols.frames.items[id]))
         *own = id;
      if (!all_symbols.frames.items[id].is_inlined)
         return *own == NO_FRAME ? id : *own;
   }
}

static void add_thread(ThreadMemory* memory, UInt number, const ThreadView* view)
{
   Addr outermost = view->sps[view->n_frames - 1];
   Bool is_on_own_stack = outermost >= view->stack_start && outermost < view->stack_end;
   add_part(memory, is_on_own_stack ? outermost : view->stack_start, view->stack_end, (ThreadPart){number});
   FrameId own = NO_FRAME;
   SizeT first = memory->frames.count;
   memory->frames.count += view->n_frames - 1;
   vector_reserve(&memory->frames, memory->frames.count);
   Bool has_names = False;
   for (UInt i = view->n_frames - 1; i-- > 0;) {
      const Binary* binary = binary_of(VG_(find_DebugInfo)(VG_(current_DiEpoch)(), view->ips[i]));
      has_names |= binary_has_debug_information(&all_symbols, binary);
      memory->frames.items[first + i] =
         (StackFrame){view->ips[i], view->sps[i], view->fps[i], view->sps[i + 1], binary,
            owner_of_frame(view->ips[i], &own), number, i == 0, i + 2 == view->n_frames, has_names};
      Addr start = view->sps[i] - (i == 0 ? VG_STACK_REDZONE_SZB : 0);
      // A signal handler's frames may be on another stack.
      if (VG_(am_find_nsegment)(view->sps[i]) ==
             VG_(am_find_nsegment)(view->sps[i + 1]) ||
                (start >= view->stack_start && view->sps[i + 1] <= view->stack_end))
         add_part(memory, start, view->sps[i + 1], (ThreadPart){number, .frame = first + i + 1});
   }
   if (view->thread_pointer) {
      Range storage = cpu_local_storage(view->thread_pointer, local_storage_size());
      // The size errs on the high side, and a thread's stack lies just below.
      if (outermost > storage.start && outermost < view->thread_pointer)
         storage.start = outermost;
      add_part(memory, storage.start, storage.end, (ThreadPart){number, True, view->thread_pointer});
   }
}

ThreadMemory thread_memory_find(void)
{
   ThreadMemory memory = {{0}};
   for (ThreadId tid = 1; tid < VG_N_THREADS; tid++) {
      static ThreadView view;
      if (thread_of(tid)->is_alive) {
         look_at(tid, &view);
         add_thread(&memory, thread_of(tid)->number, &view);
      } else if (ends[tid].last_view) {
         add_thread(&memory, thread_of(tid)->number, ends[tid].last_view);
      }
   }
   return memory;
}

void thread_memory_free(ThreadMemory* memory)
{
   range_map_free(&memory->ranges);
   vector_free(&memory->parts);
   vector_free(&memory->frames);
}
