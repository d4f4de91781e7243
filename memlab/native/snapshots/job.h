// SPDX-License-Identifier: GPL-2.0-or-later
// A job is one look at the program: a checkpoint, a profile for a caller, a leak scope or the last report.

#pragma once

#include "common/checkpoints/announcements.h"
#include "common/files/out_file.h"
#include "image/examiner/examiner.h"

typedef enum {
   JOB_CHECKPOINT, // the next of the series
   JOB_REFRESH,    // the unfinished profile
   JOB_ASIDE,      // a profile into a file that the caller has opened
   JOB_SCOPE,      // the end of a leak scope
   JOB_LAST,       // the report at the program's end
} JobKind;

typedef enum { FOR_SERIES, FOR_PROFILE, FOR_MASSIF, FOR_XTREE, FOR_LEAK_XTREE, FOR_XML, N_JOB_FILES } JobFile;

// What an examination gives back beside the files.
typedef struct {
   Bool is_complete, has_searched;
   UWord errors[N_JOB_FILES]; // of writing
   ULong ms;
   Amount live, peak;
   ErrorCounts counts;
   ULong n_lost; // in a leak scope
} Findings;

typedef struct {
   JobKind kind;
   Ending ending; // its label also names a leak scope
   Bool searches;
   Bool is_followed;       // an exec after which we record on
   Int caller;             // the thread that has called exit or made the request, or 0
   Bool is_inside_realloc; // that thread, or one that a signal ends, has interrupted its own call
   UWord scope;
   OutFile* files[N_JOB_FILES]; // only JOB_ASIDE brings one, FOR_PROFILE

   Findings findings;
   Checkpoint taken; // the caller frees its path
} Job;

// The errors of the process so far.
extern ErrorCounts job_errors;

Bool job_verdicts_are_wanted(void);

// False if there is nothing to do, as no file can be made. The log then says why.
Bool job_open_files(Job* job);

// For another try.
void job_empty_files(Job* job);

// Puts them in place if the findings are complete, and ends the log of the last report.
void job_close_files(Job* job);
