// SPDX-License-Identifier: GPL-2.0-or-later
// The requests of the installed memlab.h.

#include "native/lifetime/errands.h"
#include "native/lifetime/real_calls.h"
#include "native/recording/recording.h"
#include "native/recording/scopes.h"

#define NVALGRIND
#include "memlab.h"

enum { MAX_LABEL_LENGTH = 1000 };

// The label must not count as a pointer, so the job has a copy.
static NEVER_INLINE Job* new_job(JobKind kind, const HChar* label)
{
   Job* job = host_alloc(sizeof *job + MAX_LABEL_LENGTH + 1);
   HChar* copy = (HChar*)(job + 1);
   text_format(copy, MAX_LABEL_LENGTH + 1, "%s", label ? label : "");
   *job = (Job){kind, {ENDING_CHECKPOINT, 0, "request", label ? copy : NULL}, .searches = True};
   return job;
}

static NEVER_INLINE void have_done(Job* job)
{
   ucontext_t context;
   CAPTURE_CONTEXT(&context);
   errand_do(job, &context);
}

static size_t take_checkpoint(const HChar* label)
{
   Job* job = new_job(JOB_CHECKPOINT, label);
   have_done(job);
   size_t number = job->taken.path ? job->taken.number : 0;
   host_free(job->taken.path);
   host_free(job);
   return number;
}

// The program says how much it has room for, so it may be built with an older or a newer header.
static size_t store_totals(void* target, size_t size)
{
   RecordedTotals now = recording_totals();
   struct memlab_totals totals = {now.live.bytes, now.live.blocks, now.peak.bytes, now.peak.blocks,
      now.allocated.bytes, now.allocated.blocks};
   memcpy(target, &totals, MIN_OF(size, sizeof totals));
   return 1;
}

static size_t end_scope(UWord scope, const HChar* label)
{
   Job* job = new_job(JOB_SCOPE, label);
   job->scope = scope;
   Bool is_open = scope_is_open(scope);
   if (!is_open || scopes_have_blocks())
      have_done(job);
   size_t n_lost = job->findings.n_lost;
   host_free(job);
   if (is_open)
      scope_end(scope);
   return n_lost;
}

static size_t take_request(size_t code, size_t a, size_t b)
{
   switch (code) {
   case MEMLAB_REQUEST_IS_RUNNING:
      return 1;
   case MEMLAB_REQUEST_CHECKPOINT:
      return take_checkpoint((const HChar*)a);
   case MEMLAB_REQUEST_SET_PROFILING:
      return recording_set_profiling(a != 0);
   case MEMLAB_REQUEST_GET_TOTALS:
      return store_totals((void*)a, b);
   case MEMLAB_REQUEST_LEAK_SCOPE_BEGIN:
      return scope_begin();
   case MEMLAB_REQUEST_LEAK_SCOPE_END:
      return end_scope(a, (const HChar*)b);
   default:
      return 0;
   }
}

long __sysconf(int name); // NOLINT(bugprone-reserved-identifier)

// An allocator may call this as it starts, when we cannot look up the real one yet.
STAND_IN long sysconf(int name)
{
   return name == MEMLAB_REQUEST_IS_RUNNING && phase != PHASE_OFF ? (long)take_request : __sysconf(name);
}
