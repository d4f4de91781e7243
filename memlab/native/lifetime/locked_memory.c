// SPDX-License-Identifier: GPL-2.0-or-later
// Stands in for mlockall, which must leave our memory out. That is mostly untouched, and alone is beyond the
// usual limit for a user's locked memory.

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "image/model/ranges.h"
#include "image/runtime/runtime.h"
#include "image/sources/mappings.h"
#include "image/sources/proc_files.h"
#include "native/lifetime/errands.h"
#include "native/lifetime/real_calls.h"
#include "native/lifetime/rights.h"

extern UChar __bss_start[] __attribute__((visibility("hidden"))); // NOLINT(bugprone-reserved-identifier)
extern UChar _end[] __attribute__((visibility("hidden")));        // NOLINT(bugprone-reserved-identifier)

typedef struct {
   Ranges ours, theirs;
} Division;

static void add_pages(Addr start, Addr end, void* ranges)
{
   Addr mask = (Addr)getpagesize() - 1;
   ranges_add(ranges, (start + mask) & ~mask, (end + mask) & ~mask);
}

// Gives the size of the program's part, or 0 without /proc.
static ULong divide_memory(Division* division)
{
   division->ours.count = division->theirs.count = 0;
   HChar* maps = proc_read(AT_FDCWD, "/proc/thread-self/maps", NULL);
   add_pages((Addr)__bss_start, (Addr)_end, &division->ours);
   runtime_visit_own_memory(add_pages, &division->ours);
   ranges_settle(&division->ours);
   Mappings mappings = {0};
   mappings_parse(&mappings, maps ? maps : "");
   vector_for_each (mapping, &mappings) {
      const Region* region = &mapping->region;
      ranges_visit_gaps(&division->ours, region->start, region->end, ranges_collect, &division->theirs);
      host_free((void*)region->path);
   }
   vector_free(&mappings);
   host_free(maps);
   ULong size = 0;
   vector_for_each (range, &division->theirs)
      size += range->end - range->start;
   return size;
}

static long lock_programs_memory(int flags, Division* division)
{
   ULong size = divide_memory(division);
   if (!size)
      return SYSTEM_CALL(mlockall, flags);
   // This touches no page, and tells whether the program has the right to lock it all.
   long result = SYSTEM_CALL(mlockall, flags | MCL_ONFAULT);
   ULong limits[2] = {0};
   SYSTEM_CALL(prlimit64, 0, RLIMIT_MEMLOCK, NULL, limits);
   if (result < 0 && (result != -ENOMEM || size > limits[0]))
      return result == -EINVAL ? SYSTEM_CALL(mlockall, flags) : result;
   if (flags & MCL_FUTURE)
      SYSTEM_CALL(mlockall, flags & ~MCL_CURRENT);
   // Other threads may have mapped more meanwhile.
   divide_memory(division);
   vector_for_each (range, &division->ours)
      SYSTEM_CALL(munlock, range->start, range->end - range->start);
   vector_for_each (range, &division->theirs) {
      if (flags & MCL_ONFAULT)
         SYSTEM_CALL(mlock2, range->start, range->end - range->start, MLOCK_ONFAULT);
      else
         SYSTEM_CALL(mlock, range->start, range->end - range->start);
   }
   return 0;
}

STAND_IN int mlockall(int flags)
{
   runtime.program_locks_memory |= flags & MCL_FUTURE && rights_allow_locking();
   ucontext_t context;
   CAPTURE_CONTEXT(&context);
   Turn turn;
   if (!(flags & MCL_CURRENT) || !rights_allow_locking() || !turn_begin(&turn, &context))
      return (int)with_errno(SYSTEM_CALL(mlockall, flags));
   Division division = {{0}};
   long result = lock_programs_memory(flags, &division);
   vector_free(&division.ours);
   vector_free(&division.theirs);
   turn_end(&turn);
   return (int)with_errno(result);
}
