// SPDX-License-Identifier: GPL-2.0-or-later
// Opens the event log, and writes each stack before the first line that uses it.

#include "common/events/event_log.h"

#include "common/files/handover.h"
#include "common/files/out_name.h"

EventLog event_log = {.filter.max = ~0ULL};

const Option event_log_options[] = {
   {"--event-log", OPTION_OUTPUT, &event_log.output, NULL,
      "stream a line of JSON for each allocation and free"},
   {"--event-log-min-size", OPTION_SIZE, &event_log.filter.min, "0", "leave smaller blocks out of it"},
   {"--event-log-max-size", OPTION_SIZE, &event_log.filter.max, NULL, "leave bigger blocks out of it"},
   {0},
};

static VECTOR(Bool) is_stack_written; // by site id

Bool event_log_is_wanted(void)
{
   const SizeFilter* filter = &event_log.filter;
   if (filter->min > filter->max)
      option_refuse("--event-log-min-size", "It is above --event-log-max-size, so nothing would be logged.");
   if (!event_log.output.pattern && (filter->min != 0 || filter->max != ~0ULL))
      option_refuse(filter->min ? "--event-log-min-size" : "--event-log-max-size", "It needs --event-log.");
   return event_log.output.pattern != NULL;
}

void event_log_flush(void)
{
   if (event_log.file)
      out_flush(event_log.file);
   if (event_log.file && event_log.file->error) {
      out_close(event_log.file);
      event_log.file = NULL;
   }
}

static OutFile* open_for_this_program(const HChar* name)
{
   // The lines of two processes in one stream could not be told apart.
   if (out_is_stream(name))
      return handover.is_child ? NULL : out_open_growing(name);
   HChar* path = text_copy(name);
   if (handover.event_logs > 0)
      path = path_append(path, ".exec%u", handover.event_logs);
   OutFile* opened = out_open_growing(path);
   handover.event_logs += opened != NULL;
   host_free(path);
   return opened;
}

void event_log_open(void)
{
   const HChar* path = out_path(&event_log.output);
   event_log.file = path ? open_for_this_program(path) : NULL;
   event_log.is_yet_to_open = False;
   if (event_log.file)
      lines_write_start(event_log.file, &event_log.filter, event_log.process());
   event_log_flush();
}

static NEVER_INLINE void write_stack(UInt site)
{
   while (is_stack_written.count <= site)
      vector_push(&is_stack_written, False);
   is_stack_written.items[site] = True;
   // So that the buffer does not run over in the middle of the line.
   if (event_log.file->out.n_buffered > OUT_BUFFER_SIZE / 2)
      event_log_flush();
   if (event_log.file)
      event_log.write_stack(event_log.file, site);
}

void event_log_write(const LoggedBlock* old, const LoggedBlock* block)
{
   UInt site = block ? block->site : old->site;
   if (UNLIKELY(event_log.is_yet_to_open))
      event_log_open();
   if (event_log.file && UNLIKELY(site >= is_stack_written.count || !is_stack_written.items[site]))
      write_stack(site);
   if (event_log.file && UNLIKELY(event_log.file->out.n_buffered > OUT_BUFFER_SIZE - BLOCK_LINE_CAPACITY))
      event_log_flush();
   if (!event_log.file)
      return;
   if (old && block)
      lines_write_realloc(event_log.file, old, block);
   else if (block)
      lines_write_alloc(event_log.file, block);
   else
      lines_write_free(event_log.file, old);
}

void event_log_restart(void)
{
   event_log.is_yet_to_open |= event_log.file != NULL;
   event_log.file = NULL;
   is_stack_written.count = 0;
}
