// SPDX-License-Identifier: GPL-2.0-or-later
// The events wait in a chain of batches. A hook cannot wait for room, as the companion may be waiting for
// that very thread to leave it.

#include "native/recording/event_queue.h"

#include "common/events/event_log.h"
#include "image/runtime/runtime.h"
#include "native/recording/site_table.h"

enum { BATCH_LENGTH = 16384 };

typedef struct Batch {
   struct Batch* next;
   Event events[BATCH_LENGTH];
} Batch;

static struct {
   Mutex mutex;
   Batch* last;
   SizeT n_added;
   void (*on_backlog)(void);
   Batch* first ON_OWN_LINE;
   Batch* spare;
   SizeT n_drained;
} queue;

static __thread UChar n_holds;

void event_queue_start(void (*on_backlog)(void))
{
   queue.on_backlog = on_backlog;
   recorder.logs_events = True;
   gate_set(recording_is_on());
}

void event_queue_stop(void)
{
   __atomic_store_n(&recorder.logs_events, False, __ATOMIC_RELAXED);
}

void event_queue_hold(void)
{
   if (queue.on_backlog && n_holds++ == 0)
      mutex_lock(&queue.mutex);
}

void event_queue_release(void)
{
   if (n_holds > 0 && --n_holds == 0)
      mutex_unlock(&queue.mutex);
}

static LoggedBlock if_shown(const LoggedBlock* block)
{
   Bool is_shown = block && event_log_wants_size(block->size) &&
      block->site >= recorder.header->n_inherited_sites &&
      !(site_table_get(block->site)->record.flags & SITE_IS_IGNORED);
   return is_shown ? *block : (LoggedBlock){0};
}

static Bool add_batch(void)
{
   Batch* batch = __atomic_exchange_n(&queue.spare, NULL, __ATOMIC_ACQUIRE);
   batch = batch ? batch : runtime_try_map(sizeof *batch);
   if (!batch)
      return False;
   batch->next = NULL;
   *(queue.last ? &queue.last->next : &queue.first) = batch;
   queue.last = batch;
   return True;
}

void event_queue_add(const LoggedBlock* old, const LoggedBlock* block)
{
   Event event = {if_shown(old), if_shown(block), this_thread.thread ? this_thread.thread->number : 0};
   if (!event.old.start && !event.block.start)
      return;
   event_queue_hold();
   if (queue.n_added % BATCH_LENGTH != 0 || add_batch()) {
      event.ms = clock_us() / 1000;
      queue.last->events[queue.n_added % BATCH_LENGTH] = event;
      __atomic_store_n(&queue.n_added, queue.n_added + 1, __ATOMIC_RELEASE);
      this_thread.has_backlog |= queue.n_added % (BATCH_LENGTH / 4) == 0;
   } else {
      event_queue_stop();
   }
   event_queue_release();
}

void event_queue_relieve(void)
{
   this_thread.has_backlog = False;
   queue.on_backlog();
}

SizeT event_queue_length(void)
{
   SizeT n_drained = __atomic_load_n(&queue.n_drained, __ATOMIC_ACQUIRE);
   return __atomic_load_n(&queue.n_added, __ATOMIC_ACQUIRE) - n_drained;
}

void event_queue_drain(void (*write)(const Event* event))
{
   SizeT end = __atomic_load_n(&queue.n_added, __ATOMIC_ACQUIRE);
   for (SizeT at = queue.n_drained; at != end; at++) {
      if (at % BATCH_LENGTH == 0 && at != 0) {
         Batch* used = queue.first;
         queue.first = used->next;
         host_unmap(__atomic_exchange_n(&queue.spare, used, __ATOMIC_ACQ_REL), sizeof *used);
      }
      write(&queue.first->events[at % BATCH_LENGTH]);
      __atomic_store_n(&queue.n_drained, at + 1, __ATOMIC_RELEASE);
   }
}

// Another thread may have been changing the chain, so the parent's batches are just left.
void event_queue_in_forked_child(void)
{
   void (*on_backlog)(void) = queue.on_backlog;
   memset(&queue, 0, sizeof queue);
   queue.on_backlog = on_backlog;
}
