// SPDX-License-Identifier: GPL-2.0-or-later
// Decides which pages of another process are copied, and when.

#include "inspector/copying/survey.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "image/sources/proc_files.h"
#include "inspector/target/refusal.h"

enum { MOST_SHARED_BYTES_IN_PAUSE = 32 << 20 };

typedef struct {
   Survey* survey;
   UInt mapping;
} Place;

static CopyTime time_to_copy(const Region* region, PageKind kind)
{
   if (!region->is_readable)
      return COPY_NEVER;
   if (region->is_shared)
      return region->is_writable ? COPY_AFTERWARDS : COPY_NEVER;
   return kind == PAGE_OF_FILE ? COPY_NEVER : COPY_IN_PAUSE;
}

static void add_run(Addr start, Addr end, PageKind kind, void* context)
{
   const Place* place = context;
   Survey* survey = place->survey;
   vector_reserve(&survey->runs, 1);
   Run* last = &survey->runs.items[MAX_OF(survey->runs.count, 1) - 1];
   if (survey->runs.count && last->end == start && last->kind == kind && last->mapping == place->mapping)
      last->end = end;
   else
      vector_push(&survey->runs,
         (Run){start, end, place->mapping, kind,
            time_to_copy(&survey->mappings.items[place->mapping].region, kind)});
}

static void add_up(Survey* survey)
{
   ULong shared_bytes = 0;
   vector_for_each (run, &survey->runs)
      shared_bytes += run->time == COPY_AFTERWARDS ? run->end - run->start : 0;
   vector_for_each (run, &survey->runs) {
      if (run->time == COPY_AFTERWARDS && shared_bytes <= MOST_SHARED_BYTES_IN_PAUSE)
         run->time = COPY_IN_PAUSE;
      survey->bytes_in_pause += run->time == COPY_IN_PAUSE ? run->end - run->start : 0;
      survey->bytes_in_swap +=
         run->time != COPY_NEVER && run->kind == PAGE_IN_SWAP ? run->end - run->start : 0;
   }
}

Survey survey_take(const Target* target, SurveyScope scope)
{
   Survey survey = {0};
   Int page_map = target_open_file(target, "pagemap", O_RDONLY);
   HChar* maps = proc_read(target->folder, "maps", NULL);
   if (!maps || !*maps)
      refuse_as_gone(target->pid);
   mappings_parse(&survey.mappings, maps);
   host_free(maps);
   for (Place place = {&survey, 0}; place.mapping < survey.mappings.count; place.mapping++) {
      const Mapping* mapping = &survey.mappings.items[place.mapping];
      Range range = {mapping->region.start, mapping->region.end};
      Bool is_wanted = scope == SURVEY_ALL ? !mapping->is_device : mapping->is_of_object;
      if (is_wanted && !page_map_visit(page_map, target->page_size, range, add_run, &place))
         target_refuse_access(target, target->task, EIO);
   }
   close(page_map);
   add_up(&survey);
   return survey;
}

void survey_free(Survey* survey)
{
   vector_for_each (mapping, &survey->mappings)
      host_free((void*)mapping->region.path);
   vector_free(&survey->mappings);
   vector_free(&survey->runs);
}
