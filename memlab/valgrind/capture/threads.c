// SPDX-License-Identifier: GPL-2.0-or-later
// The program's threads.

#include "capture/threads.h"

#include "capture/red_zone.h"
#include "capture/stacks.h"
#include "capture/stale_slots.h"
#include "capture/ticks.h"
#include "heap/accounts.h"
#include "heap/quarantine.h"
#include "platform/system.h"
#include "setup/feature.h"

#include "pub_tool_machine.h"
#include "pub_tool_threadstate.h"
#include "pub_tool_tooliface.h"

static Thread* threads;
static void (*first_thread_callback)(void);

Thread* thread_of(ThreadId tid)
{
   return &threads[tid];
}

UInt threads_count_alive(void)
{
   UInt count = 0;
   for (ThreadId tid = 1; tid < VG_N_THREADS; tid++)
      count += threads[tid].is_alive || threads[tid].is_starting;
   return count;
}

static void on_created(ThreadId parent, ThreadId child)
{
   if (!threads) {
      threads = VG_(calloc)("memlab.threads", VG_N_THREADS, sizeof(Thread));
      first_thread_callback();
   }
   if (ledger.thread_names.count < MAX_THREAD_NUMBERS)
      vector_push(&ledger.thread_names, (ThreadName){""});
   else
      ledger.thread_names.items[MAX_THREAD_NUMBERS - 1] = (ThreadName){"(all later)"};
   threads[child] = (Thread){.number = ledger.thread_names.count - 1, .is_starting = True};
   features_notify(thread_created, parent, child);
}

static void on_first_instruction(ThreadId tid)
{
   threads[tid].is_starting = False;
   threads[tid].is_alive = True;
   stacks_thread_started(tid);
}

static void on_ended(ThreadId tid)
{
   threads[tid].is_starting = False;
   if (!threads[tid].is_alive)
      return;
   stacks_thread_ended(tid, VG_(get_SP)(tid));
   threads[tid].is_alive = False;
   features_notify(thread_ended, tid);
}

static void on_resumed(ThreadId tid, ULong n_blocks_run)
{
   threads[tid].is_in_syscall = threads[tid].is_in_request = False;
   ticks_resume_thread(tid);
   heaps_switch_thread(&ledger, threads[tid].number);
   // A client request or a monitor command may have changed these.
   quarantine_configure(options.freelist_volume, options.freelist_big_blocks);
   features_notify(thread_resumed, tid);
}

static void on_paused(ThreadId tid, ULong n_blocks_run)
{
   ticks_read_thread(tid);
}

static void on_signal(ThreadId tid, Int signal, Bool uses_alternate_stack)
{
   if (uses_alternate_stack)
      stacks_entering_alternate_stack(tid);
   features_notify(signal_entered, tid, signal, uses_alternate_stack);
}

static void on_signal_returned(ThreadId tid, Int signal)
{
   features_notify(signal_returned, tid, signal);
}

// Valgrind reports a signal frame as lying lower than it does, by the size of the red zone.
static void on_signal_frame(Addr start, SizeT length, ThreadId tid)
{
   enum { MAX_PADDING = 32 };
   // Above the frame are padding and the red zone, of which the interrupted function uses a part at most.
   Addr sp = VG_(get_SP)(tid);
   Addr lowest = sp - VG_STACK_REDZONE_SZB - MAX_PADDING;
   if (lowest - start < 2 * length) // else the frame is on another stack, and this one may have overflowed
      stale_slots_note_frame(lowest, sp - red_zone_in_use(VG_(get_IP)(tid)), 0);
   stale_slots_note_signal_frame(tid, start + VG_STACK_REDZONE_SZB, start + length + VG_STACK_REDZONE_SZB);
   if (options.stacks)
      heap_change_stacks(&ledger, &ledger.main_heap, (Long)length);
}

static void on_signal_frame_gone(Addr start, SizeT length)
{
   if (options.stacks)
      heap_change_stacks(&ledger, &ledger.main_heap, -(Long)length);
}

void threads_register(void (*on_first_thread)(void))
{
   first_thread_callback = on_first_thread;
   VG_(track_pre_thread_ll_create)(on_created);
   VG_(track_pre_thread_first_insn)(on_first_instruction);
   VG_(track_pre_thread_ll_exit)(on_ended);
   VG_(track_start_client_code)(on_resumed);
   VG_(track_stop_client_code)(on_paused);
   VG_(track_pre_deliver_signal)(on_signal);
   VG_(track_post_deliver_signal)(on_signal_returned);
   VG_(track_new_mem_stack_signal)(on_signal_frame);
   VG_(track_die_mem_stack_signal)(on_signal_frame_gone);
}

void threads_set_name(ThreadId tid, Addr name)
{
   if (threads[tid].number == MAX_THREAD_NUMBERS - 1)
      return;
   ThreadName* kept = &ledger.thread_names.items[threads[tid].number];
   *kept = (ThreadName){""};
   for (UInt i = 0; i < THREAD_NAME_SIZE - 1 && system_is_readable(name + i, 1) && ((HChar*)name)[i]; i++)
      kept->text[i] = ((HChar*)name)[i];
}

void threads_note_process_end(void)
{
   for (ThreadId tid = 1; tid < VG_N_THREADS; tid++)
      threads[tid].was_alive_at_end = threads[tid].is_alive;
}

void threads_keep_only(ThreadId tid)
{
   for (ThreadId other = 1; other < VG_N_THREADS; other++)
      if (other != tid)
         on_ended(other);
}
