// SPDX-License-Identifier: GPL-2.0-or-later
// Runs the examiner for a job, and writes into its files.

#include "native/snapshots/examining.h"

#include "common/files/deputy.h"
#include "common/files/file_list.h"
#include "common/files/handover.h"
#include "image/runtime/command_line.h"
#include "native/hooks/hooks.h"
#include "native/profiling/profiling.h"
#include "native/recording/scopes.h"
#include "native/snapshots/identity.h"

static UWord checked_scope;

static Bool is_in_scope(Addr start)
{
   return scope_has_block(checked_scope, start);
}

static Bool write_files(Job* job, Examination* examination, Findings* findings)
{
   for (UInt i = 0; i < N_JOB_FILES; i++) {
      OutFile* file = job->files[i];
      if (!file)
         continue;
      if (i == FOR_SERIES || i == FOR_PROFILE)
         examination_write_profile(examination, &file->out, job->ending);
      else if (i == FOR_MASSIF)
         examination_write_massif(examination, &file->out);
      else if (i == FOR_XTREE)
         examination_write_xtree_memory(examination, &file->out, out_is_named_for_massif(file));
      else if (findings->has_searched && i == FOR_XML)
         examination_write_xml(examination, &file->out);
      else if (findings->has_searched)
         examination_write_xtree_leaks(examination, &file->out);
      out_flush(file);
      findings->errors[i] = file->error;
   }
   const OutFile* profile = job->files[FOR_PROFILE];
   return profile && profile->is_draft && !profile->error;
}

// Leaks that are found before an exec are no errors, as the next program must start.
static void report_at_end(Job* job, Examination* examination, Findings* findings)
{
   Bool is_exec = job->ending.kind == ENDING_EXEC;
   Bool withholds = file_list_reports_leaks && !options.xtree_leak;
   if (!is_exec)
      findings->counts = examination_log_leaks(examination, !withholds && !options.xtree_leak);
   Bool can_be_reported = write_files(job, examination, findings) && handover.file_list >= 0;
   if (!is_exec && findings->has_searched && withholds && !can_be_reported)
      examination_log_records(examination);
   if (!is_exec && findings->has_searched)
      examination_log_holders(examination);
}

static const HChar* find_gap(const Job* job)
{
   if (job->is_inside_realloc)
      return "a signal has interrupted realloc";
   return recording_gap();
}

void examine(Job* job, const RecordingCopy* counters, const Image* image, HeldPointers held,
   const HChar* doubt, Findings* findings)
{
   *findings = (Findings){0};
   if (!counters)
      return;
   if (handover.deputy >= 0)
      image_symbols_start_analyser_through(deputy_start_analyser);
   else if (identity.may_fork)
      image_symbols_use_analyser(identity.analyser);
   else
      image_symbols_start_analyser_through(NULL);

   Records* records = host_alloc(sizeof *records);
   recording_copy_read(counters, records);
   LiveBlocks live = {{0}};
   if (image)
      recording_list_blocks(records, &live);
   Subject subject = {.recorder = identity.is_attached ? RECORDER_ATTACH : RECORDER_NATIVE,
      .process = &process,
      .ledger = &records->ledger,
      .objects = &records->objects,
      .image = image,
      .recorded = image ? &live : NULL,
      .sample_bytes = records->sample_bytes,
      .gap = find_gap(job),
      .doubt = doubt,
      .unseen = hooks_unseen_allocator(),
      .caller = job->caller,
      .write_fields = profiling_write,
      .is_own_process = True,
      .held = held};
   findings->ms = subject.ledger->clock.ms;
   findings->live = subject.ledger->main_heap.now.live;
   findings->peak = subject.ledger->main_heap.peak.live;

   Examination* examination = examination_open(&subject);
   if (job->kind == JOB_SCOPE) {
      checked_scope = job->scope;
      findings->n_lost =
         examination_check_scope(examination, is_in_scope, job->ending.label, &findings->counts);
   } else {
      findings->has_searched = job->searches && examination_search(examination);
      if (job->kind == JOB_LAST)
         report_at_end(job, examination, findings);
      else
         write_files(job, examination, findings);
   }
   examination_close(examination);
   image_symbols_rest();
   vector_free(&live.blocks);
   vector_free(&live.allocator_memory);
   records_free(records);
   host_free(records);
   findings->is_complete = True;
}
