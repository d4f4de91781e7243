// SPDX-License-Identifier: GPL-2.0-or-later
// The start and the end of a recording, its forks and its copies.

#include "native/recording/recording.h"

#include "common/system/calls.h"
#include "image/runtime/command_line.h"
#include "image/runtime/runtime.h"
#include "native/recording/accounts.h"
#include "native/recording/event_queue.h"
#include "native/recording/history.h"
#include "native/recording/mappings.h"
#include "native/recording/sampling.h"
#include "native/recording/site_table.h"
#include "native/recording/store.h"

enum {
   ALLOC_FN_DEPTH = 50, // frames that an --alloc-fn may take off the top
   LOCK_ATTEMPTS = 1000,
};

struct RecordingCopy {
   History history;
   SizeT used;
   UChar tables[] ON_OWN_LINE;
};

static struct {
   Bool was_on;
   UChar* tables; // as they were before the fork, if the child cannot keep its own view of them
   SizeT used;
} forking;

void recording_note_new_thread(UInt number, SizeT stack_size)
{
   recording_enter();
   threads_adopt_new(number, stack_size);
   recorder.leave_hook();
}

static __thread Bool fork_holds_locks;

static void end_thread(void)
{
   if (!recording_is_on())
      return;
   Addr outer = recording_enter_and_lock();
   UInt number = this_thread.thread->number;
   ThreadRecord* record =
      recording_is_on() && number < N_NUMBERED_THREADS ? lanes_thread_record(number) : NULL;
   if (record)
      record->name = thread_own_name();
   if (recording_is_on() && this_thread.generation == recorder.generation) {
      accounts_publish(this_thread.lane);
      lanes_note_end_of_thread();
   }
   recording_unlock_and_leave(outer);
}

Bool recording_start(void)
{
   if (recorder.generation++ == 0)
      stacks_start();
   threads_start(end_thread);
   clock_start();
   UInt depth = options.depth + (options.alloc_fns.count ? ALLOC_FN_DEPTH : 0);
   recorder.depth = MIN_OF(MAX_OF(depth, native_options.num_callers), MAX_STACK_DEPTH);
   recorder.sample_bytes = native_options.sample;
   recorder.clears_blocks = options.leak_check != LEAK_CHECK_NO;
   recorder.is_profiling = True;
   recorder.gap = NULL;
   if (!store_start() || !site_table_start() || !lanes_start())
      return False;
   recorder.header->sample_bytes = recorder.sample_bytes;
   recorder.header->tracks_mmap = native_options.tracks_mmap;
   block_map_start();
   accounts_start();
   history_start();
   sampling_start();
   site_table_note_objects();
   gate_protect();
   gate_set(True);
   return True;
}

void recording_stop(void)
{
   gate_set(False);
}

void recording_discard(void)
{
   sampling_stop();
   history_forget();
   mappings_forget();
   block_map_forget();
   lanes_forget();
   store_free();
   private_free_all();
}

Bool recording_move_to_file(Int fd)
{
   return store_move_to_file(fd);
}

void* recording_notes(void)
{
   return recorder.header + 1;
}

const HChar* recording_gap(void)
{
   return recorder.gap;
}

Bool recording_set_profiling(Bool is_on)
{
   Addr outer = recording_enter_and_lock();
   Bool was_on = recorder.is_profiling;
   recorder.is_profiling = is_on;
   gate_set(recording_is_on());
   recording_unlock_and_leave(outer);
   return was_on;
}

// The parent goes on writing to its file as soon as it has forked, so the child's copy is made before.
void recording_before_fork(void)
{
   recording_enter();
   fork_holds_locks = True;
   mappings_lock();
   recording_lock();
   forking.was_on = recording_is_on();
   forking.used = store_used();
   forking.tables = forking.was_on && store_is_in_file() ? runtime_try_map(forking.used) : NULL;
   if (forking.tables)
      store_copy(forking.tables, forking.used);
   runtime_lock();
}

void recording_after_fork_in_parent(void)
{
   if (!fork_holds_locks)
      return;
   fork_holds_locks = False;
   runtime_unlock();
   host_unmap(forking.tables, forking.used);
   recording_unlock();
   mappings_unlock();
}

void recording_after_fork_in_child(void)
{
   runtime_unlock();
   threads_in_forked_child();
   event_queue_in_forked_child();
   if (!fork_holds_locks)
      memset(&forking, 0, sizeof forking);
   fork_holds_locks = False;
   Bool goes_on = forking.was_on &&
      (!store_is_in_file() || (forking.tables && store_leave_file(forking.tables, forking.used)));
   if (goes_on) {
      recorder.header->is_forked = True;
      site_table_inherit();
      lanes_inherit();
      accounts_inherit();
      sampling_reseed();
   } else if (forking.was_on) {
      recording_lacks_memory();
   }
   host_unmap(forking.tables, forking.used);
   gate_set(goes_on);
   recording_unlock();
   mappings_unlock();
}

// A thread may have died with the lock.
static Bool lock_if_soon_free(void)
{
   for (UInt i = 0; i < LOCK_ATTEMPTS; i++) {
      if (recording_try_lock())
         return True;
      SYSTEM_CALL(sched_yield);
   }
   return False;
}

RecordingCopy* recording_copy(void)
{
   Bool is_locked = lock_if_soon_free();
   if (is_locked)
      site_table_note_objects();
   SizeT used = store_used();
   RecordingCopy* copy = runtime_try_map(sizeof *copy + used);
   if (copy && is_locked)
      history_copy(&copy->history);
   if (is_locked)
      recording_unlock();
   if (copy) {
      copy->used = used;
      store_copy(copy->tables, used);
      copy->history.now_us = clock_us();
   }
   return copy;
}

void recording_copy_free(RecordingCopy* copy)
{
   if (!copy)
      return;
   history_free(&copy->history);
   host_unmap(copy, sizeof *copy + copy->used);
}

void recording_copy_read(const RecordingCopy* copy, Records* records)
{
   const HChar* refusal = records_read_with(copy->tables, copy->used, &copy->history, records);
   ASSERT_OR_SAY(!refusal, refusal);
}

typedef struct {
   LiveBlocks* live;
   UInt n_sites;
   Addr end_of_last;
} Listing;

// A block that an allocator has dropped without a free stays in the map, until another takes its place.
static void list_block(LiveBlock block, void* context)
{
   Listing* listing = context;
   if (block.site >= listing->n_sites || block.start < listing->end_of_last)
      return;
   vector_push(&listing->live->blocks, block);
   listing->end_of_last = block.start + MAX_OF((Addr)block.size, 1);
}

void recording_list_blocks(Records* records, LiveBlocks* live)
{
   *live = (LiveBlocks){{0}};
   block_map_visit(list_block, &(Listing){live, records->n_sites});
   mappings_list(records);
}
