// SPDX-License-Identifier: GPL-2.0-or-later
// The steps of a copy. All that can be done while the process runs is done before or after the pause.

#include "inspector/copying/copy.h"

#include <fcntl.h>
#include <unistd.h>

#include "inspector/copying/loaded_files.h"
#include "inspector/copying/mirrors.h"
#include "inspector/copying/room.h"
#include "inspector/copying/transfer.h"
#include "inspector/tracing/pause.h"
#include "inspector/tracing/queued_signals.h"

static void prepare(const Target* target, Mirrors* mirrors)
{
   Survey survey = survey_take(target, SURVEY_ALL);
   room_check(target, &survey);
   mirrors_place(mirrors, &survey);
   mirrors_warm(&survey, target->page_size);
   survey_free(&survey);
}

static Int compare_ranges(const void* a, const void* b)
{
   return COMPARE(((const Range*)a)->start, ((const Range*)b)->start);
}

static void mark_pages(Survey* survey, SizeT page_size, Ranges* unread)
{
   vector_sort(unread, compare_ranges);
   SizeT next_unread = 0;
   vector_for_each (run, &survey->runs) {
      Region* region = &survey->mappings.items[run->mapping].region;
      region_mark_pages(region, page_size, run->start, run->end,
         (run->kind == PAGE_IN_SWAP ? 0 : PAGE_RESIDENT) | (run->time == COPY_IN_PAUSE ? PAGE_AT_HAND : 0));
      // Some kernels show a guard region as swapped pages.
      for (; next_unread < unread->count && unread->items[next_unread].start < run->end; next_unread++)
         region->pages[(unread->items[next_unread].start - region->start) / page_size] =
            run->kind == PAGE_IN_SWAP ? 0 : PAGE_RESIDENT | PAGE_MISSING;
   }
}

static void name_threads(const Target* target, Image* image)
{
   vector_for_each (thread, &image->threads) {
      HChar* name = target_read_thread_file(target, thread->tid, "comm");
      if (name)
         text_format(thread->name.text, sizeof thread->name.text, "%.*s", (Int)strcspn(name, "\n"), name);
      host_free(name);
   }
}

// Takes over the survey and `unread`, and closes `memory`.
static void finish(const Target* target, Int memory, Survey* survey, Ranges* unread, Image* image)
{
   image->cpu = TRACED_CPU;
   image->page_size = target->page_size;
   mark_pages(survey, image->page_size, unread);
   loaded_files_fill(target, memory, &survey->mappings, image);
   transfer_shared(target, memory, survey);
   vector_for_each (mapping, &survey->mappings)
      vector_push(&image->regions, mapping->region);
   close(memory);
   vector_free(unread);
   vector_free(&survey->runs);
   vector_free(&survey->mappings);
}

CopyCost copy_process(const Target* target, Image* image, HeldPointers* held)
{
   HChar descriptors[48];
   text_format(descriptors, sizeof descriptors, "/proc/%d/fdinfo", target->task);
   Mirrors mirrors = {0};
   prepare(target, &mirrors);
   Epolls epolls = kernel_held_find_epolls(descriptors);

   Pause pause = pause_begin(target);
   Int memory = target_open_file(target, "mem", O_RDONLY);
   Survey survey = survey_take(target, SURVEY_ALL);
   mirrors_place(&mirrors, &survey);
   Ranges unread = transfer_paused(target, memory, &survey);
   pause_take_threads(&pause, image);
   kernel_held_read(held, descriptors, &epolls);
   queued_signals_read(&pause, held);
   CopyCost cost = {pause.began_us, pause_end(target, &pause), survey.bytes_in_pause};

   name_threads(target, image);
   finish(target, memory, &survey, &unread, image);
   vector_free(&mirrors);
   vector_free(&epolls);
   return cost;
}

void copy_objects(const Target* target, Image* image)
{
   Mirrors mirrors = {0};
   Int memory = target_open_file(target, "mem", O_RDONLY);
   Survey survey = survey_take(target, SURVEY_OBJECTS);
   mirrors_place(&mirrors, &survey);
   Ranges unread = transfer_paused(target, memory, &survey);
   finish(target, memory, &survey, &unread, image);
   vector_free(&mirrors);
}
