// SPDX-License-Identifier: GPL-2.0-or-later
// The files of a job. They are opened and closed where the run's state lives, and a snapshot only fills them.

#include "native/snapshots/job.h"

#include <unistd.h>

#include "common/checkpoints/series.h"
#include "common/files/closing.h"
#include "common/files/out_name.h"
#include "common/system/calls.h"
#include "image/runtime/command_line.h"
#include "native/snapshots/xml_file.h"

ErrorCounts job_errors;

Bool job_verdicts_are_wanted(void)
{
   return options.leak_check != LEAK_CHECK_NO;
}

static void open_next_of_series(Job* job)
{
   job->taken.number = series_next_number();
   job->ending.number = (Int)job->taken.number;
   job->files[FOR_SERIES] = series_open();
}

static void open_last_files(Job* job)
{
   if (job->ending.kind == ENDING_HEAP_LIMIT)
      open_next_of_series(job);
   job->files[FOR_PROFILE] = out_open(&options.profile_file);
   job->files[FOR_MASSIF] = out_open(&options.massif_file);
   if (native_options.xtree_memory != XTREE_NONE)
      job->files[FOR_XTREE] = out_open(&options.xtree_memory_file);
   if (options.xtree_leak && job->searches && job->ending.kind != ENDING_EXEC)
      job->files[FOR_LEAK_XTREE] = out_open(&options.xtree_leak_file);
   if (job->searches && job->ending.kind != ENDING_EXEC)
      job->files[FOR_XML] = xml_file_open();
}

Bool job_open_files(Job* job)
{
   switch (job->kind) {
   case JOB_CHECKPOINT:
      open_next_of_series(job);
      job->files[FOR_MASSIF] = job->files[FOR_SERIES] ? series_open_massif() : NULL;
      return job->files[FOR_SERIES] != NULL;
   case JOB_REFRESH:
      job->files[FOR_PROFILE] = out_open(&options.profile_file);
      return job->files[FOR_PROFILE] != NULL;
   case JOB_LAST:
      open_last_files(job);
      return True;
   default:
      return True;
   }
}

void job_empty_files(Job* job)
{
   for (UInt i = 0; i < N_JOB_FILES; i++) {
      if (job->files[i] && (job->files[i]->is_draft || job->kind == JOB_ASIDE)) {
         SYSTEM_CALL(ftruncate, job->files[i]->fd, 0);
         SYSTEM_CALL(lseek, job->files[i]->fd, 0, SEEK_SET);
      }
   }
}

static void close_with_viewer(OutFile* file, const HChar* viewer)
{
   if (file)
      closing_note_file(out_close(file), viewer);
}

static void close_last_files(Job* job)
{
   OutFile** files = job->files;
   if (files[FOR_SERIES])
      closing_note_file(series_close(files[FOR_SERIES]), "memlab report");
   if (files[FOR_XML])
      host_free(out_close(files[FOR_XML]));
   close_with_viewer(files[FOR_LEAK_XTREE], "kcachegrind");
   job->taken.path = files[FOR_PROFILE] ? out_close_profile(files[FOR_PROFILE]) : NULL;
   closing_note_file(job->taken.path ? text_copy(job->taken.path) : NULL, "memlab report");
   close_with_viewer(files[FOR_MASSIF], "ms_print");
   if (files[FOR_XTREE])
      close_with_viewer(
         files[FOR_XTREE], out_is_named_for_massif(files[FOR_XTREE]) ? "ms_print" : "kcachegrind");
   closing_print_peak(NULL, job->findings.peak);
   closing_print_files();
   if (job->ending.kind != ENDING_EXEC)
      examiner_log_errors(job_errors);
}

void job_close_files(Job* job)
{
   OutFile** files = job->files;
   const Findings* findings = &job->findings;
   for (UInt i = 0; i < N_JOB_FILES; i++) {
      if (files[i] &&
         (!findings->is_complete || ((i == FOR_LEAK_XTREE || i == FOR_XML) && !findings->has_searched))) {
         out_abandon(files[i]);
         files[i] = NULL;
      } else if (files[i]) {
         files[i]->error = findings->errors[i];
      }
   }
   if (!findings->is_complete)
      return;
   job->taken.live = findings->live;
   job_errors.n_errors += findings->counts.n_errors;
   job_errors.n_suppressed += findings->counts.n_suppressed;
   if (job->kind == JOB_LAST) {
      close_last_files(job);
   } else if (job->kind == JOB_CHECKPOINT) {
      job->taken.path = series_close(files[FOR_SERIES]);
      if (files[FOR_MASSIF])
         series_close_massif(files[FOR_MASSIF]);
   } else if (job->kind != JOB_SCOPE) {
      job->taken.path =
         job->kind == JOB_ASIDE ? out_close(files[FOR_PROFILE]) : out_close_profile(files[FOR_PROFILE]);
   }
}
