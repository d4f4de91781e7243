// SPDX-License-Identifier: GPL-2.0-or-later
// Empties the recorder's events into the file of --event-log.

#include "native/lifetime/event_file.h"

#include "common/events/event_log.h"
#include "common/files/closing.h"
#include "common/files/deputy.h"
#include "common/files/handover.h"
#include "common/files/out_name.h"
#include "image/runtime/command_line.h"
#include "native/lifetime/companion.h"
#include "native/recording/callees.h"
#include "native/recording/event_queue.h"
#include "native/recording/site_table.h"
#include "native/snapshots/identity.h"
#include "native/snapshots/waiting.h"
#include "native/stacks/objects.h"

enum {
   MAX_DELAY_MS = 100,
   ANALYSER_IDLE_MS = 2000,
   // A thread waits for the companion while more events than this are queued.
   USUAL_BACKLOG = 1 << 16,
   LONGEST_BACKLOG = 1 << 22, // for when there is no companion
};

static struct {
   Bool is_on;
   Int n_drains;
   Symbols* symbols; // NULL if the objects must be listed again
   RecordedObjects objects;
   UInt epoch;
   ULong named_at_ms;
   UInt thread;
   ULong ms;
} events;

static void wait_for_companion(void)
{
   companion_ring();
   while (event_queue_length() > USUAL_BACKLOG && companion_is_running() && recorder.logs_events &&
      !thread_is_in_hook())
      wait_on(&events.n_drains, __atomic_load_n(&events.n_drains, __ATOMIC_ACQUIRE), MAX_DELAY_MS);
   if (event_queue_length() > LONGEST_BACKLOG)
      event_queue_stop();
}

static Symbols* current_symbols(void)
{
   UInt epoch = __atomic_load_n(&objects_epoch, __ATOMIC_ACQUIRE);
   if (events.symbols && events.objects.count == objects_count() && events.epoch == epoch)
      return events.symbols;
   if (!events.symbols && handover.deputy >= 0)
      image_symbols_start_analyser_through(deputy_start_analyser);
   else if (!events.symbols)
      image_symbols_use_analyser(identity.analyser);
   events.epoch = epoch;
   events.objects.count = 0;
   for (UInt i = 0; i < objects_count(); i++) {
      const LoadedObject* object = objects_get(i);
      if (object)
         vector_push(&events.objects,
            (RecordedObject){object->path, object->build_id, object->bias, object->code_start,
               object->code_end, object->first_epoch, object->last_epoch});
   }
   return events.symbols = image_symbols_open(NULL, &events.objects);
}

static const Process* current_process(void)
{
   return &process;
}

static void write_stack(OutFile* file, UInt number)
{
   static Heap heaps[N_HEAPS] = {{.name = "malloc"}, {.name = "mmap"}};
   const SiteRecord* record = site_table_get(number);
   Site* site = site_of_record(record, &heaps[heap_of_record(&record->record)]);
   lines_write_stack(file, current_symbols(), site);
   host_free(site);
   events.named_at_ms = monotonic_ms();
}

static void let_analyser_rest(void)
{
   if (events.symbols)
      image_symbols_rest();
   events.symbols = NULL;
}

void event_file_prepare(void)
{
   events.is_on = event_log_is_wanted();
   if (events.is_on && native_options.sample)
      option_refuse("--event-log", "it lists every block: leave out --sample");
   if (events.is_on)
      event_queue_start(wait_for_companion);
}

void event_file_start(void)
{
   if (!events.is_on)
      return;
   callees_demangle();
   event_log.process = current_process;
   event_log.write_stack = write_stack;
   out_check(&event_log.output);
   event_log_open();
}

// The parent's descriptor is in its companion.
void event_file_in_forked_child(void)
{
   events.symbols = NULL;
   event_log_restart();
}

static void write_event(const Event* event)
{
   if (event->thread + 1 != events.thread || event->ms != events.ms)
      lines_set_moment(events.thread = event->thread + 1, events.ms = event->ms);
   event_log_write(event->old.start ? &event->old : NULL, event->block.start ? &event->block : NULL);
}

void event_file_drain(void)
{
   if (!events.is_on || event_queue_length() == 0)
      return;
   companion_unpack_links();
   event_queue_drain(write_event);
   event_log_flush();
   if (!event_log.file)
      event_queue_stop();
   announce(&events.n_drains, events.n_drains + 1);
}

ULong event_file_poll(void)
{
   if (!events.is_on)
      return NEVER;
   event_file_drain();
   if (monotonic_ms() - events.named_at_ms > ANALYSER_IDLE_MS)
      let_analyser_rest();
   return monotonic_ms() + MAX_DELAY_MS;
}

// An exec may fail, and the log then goes on after its end.
void event_file_end(Ending ending)
{
   event_file_drain();
   let_analyser_rest();
   if (event_log.file && !recorder.logs_events)
      host_log("Warning: the event log is incomplete, as memlab could not write it as fast as it grew\n");
   else if (event_log.file && ending.kind != ENDING_UNFINISHED)
      lines_write_end(event_log.file, clock_us() / 1000);
   event_log_flush();
   if (ending.kind == ENDING_EXEC)
      return;
   event_queue_stop();
   events.is_on = False;
   if (event_log.file)
      closing_note_file(event_log.file->path, "memlab report");
}

// The analyser's socket cannot be handed on.
void event_file_visit_descriptors(DescriptorVisitor visit, void* context)
{
   let_analyser_rest();
   if (event_log.file)
      visit(&event_log.file->fd, context);
}
