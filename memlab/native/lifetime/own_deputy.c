// SPDX-License-Identifier: GPL-2.0-or-later
// Starts the deputy of a natively recorded process.

#include "native/lifetime/own_deputy.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "common/files/deputy.h"
#include "common/files/handover.h"
#include "common/files/out_name.h"
#include "common/system/calls.h"
#include "image/runtime/runtime.h"
#include "image/sources/mappings.h"
#include "image/sources/proc_files.h"
#include "native/lifetime/tasks.h"
#include "native/snapshots/guarded_files.h"
#include "native/snapshots/identity.h"

// Our stack and the chunks of our small records are no bigger. The recorder's tables are.
enum { LARGEST_KEPT = 1 << 20 };

// libc's zeroed data is no bigger.
enum { LARGEST_BSS = 256 << 10 };

extern UChar __bss_start[] __attribute__((visibility("hidden"))); // NOLINT(bugprone-reserved-identifier)
extern UChar _end[] __attribute__((visibility("hidden")));        // NOLINT(bugprone-reserved-identifier)

static void keep_if_small(Addr start, Addr end, void* kept)
{
   if (end - start <= LARGEST_KEPT)
      vector_push((Ranges*)kept, (Range){start, end});
}

static Int compare_starts(const void* a, const void* b)
{
   return COMPARE(((const Range*)a)->start, ((const Range*)b)->start);
}

static void discard_all_but(const Region* region, Addr at, const Ranges* kept, Addr page_mask)
{
   vector_for_each (range, kept) {
      Addr gap_end = MIN_OF(range->start & ~page_mask, region->end);
      if (at < gap_end)
         SYSTEM_CALL(madvise, at, gap_end - at, MADV_DONTNEED);
      at = MAX_OF(at, (range->end + page_mask) & ~page_mask);
   }
}

// The libraries' own data stays, as we call their string functions. The command line goes with the stack, so
// a search for the program by name does not find the deputy.
static void let_go_of_memory(void)
{
   runtime_unlock();
   runtime.on_failure = NULL;
   Addr page_mask = getauxval(AT_PAGESZ) - 1;
   const HChar* maps = proc_read(AT_FDCWD, "/proc/self/maps", NULL);
   Mappings mappings = {0};
   mappings_parse(&mappings, maps ? maps : "");
   Ranges kept = {0};
   vector_reserve(&kept, LARGEST_KEPT / sizeof(Range) / 2);
   runtime_visit_own_memory(keep_if_small, &kept);
   vector_push(&kept, (Range){(Addr)__bss_start, (Addr)_end});
   vector_push(&kept, (Range){(Addr)mappings.items, (Addr)(mappings.items + mappings.count)});
   vector_push(&kept, (Range){~(Addr)0 - LARGEST_KEPT, ~(Addr)0 - LARGEST_KEPT});
   vector_sort(&kept, compare_starts);
   vector_for_each (mapping, &mappings) {
      const Region* region = &mapping->region;
      Bool is_bss =
         mapping > mappings.items && mapping[-1].is_of_object && mapping[-1].region.end == region->start;
      if (region->is_shared)
         SYSTEM_CALL(munmap, region->start, region->end - region->start);
      else if (region->is_writable && !region_is_of_file(region))
         discard_all_but(region, is_bss ? region->start + LARGEST_BSS : region->start, &kept, page_mask);
   }
}

// Gives True in the child.
static Bool fork_child(void)
{
   while (SYSTEM_CALL(wait4, -1, NULL, WNOHANG) > 0)
      continue;
   return SYSTEM_CALL(clone, SIGCHLD) == 0;
}

static void start_helper(Int socket)
{
   if (!fork_child())
      return;
   guarded_files_serve(socket);
   SYSTEM_CALL(exit_group, 0);
}

static void start_analyser(Int socket)
{
   if (!fork_child())
      return;
   // The socket may itself have one of the numbers 0 to 2.
   socket = descriptor_hide(socket);
   SYSTEM_CALL(dup3, socket, 0);
   SYSTEM_CALL(dup3, socket, 1);
   descriptors_close_range(2, ~0U);
   SYSTEM_CALL(openat, AT_FDCWD, "/dev/null", O_WRONLY);
   const HChar* const arguments[] = {identity.analyser, NULL};
   SYSTEM_CALL(execve, identity.analyser, arguments, arguments + 1);
   SYSTEM_CALL(exit_group, 1);
}

static void add_claim(Int* fd, void* host) // NOLINT(readability-non-const-parameter): it is a visitor
{
   vector_push(&((DeputyHost*)host)->kept, *fd);
}

static void close_claim(Int* fd, void* unused)
{
   descriptor_close(fd);
}

// The deputy takes over the locks on our names, as a folder's descriptor would be a way out of a new root.
static void start(void)
{
   DeputyHost host = {let_go_of_memory, start_analyser, start_helper, .withholds_folders = True};
   out_names_visit_descriptors(add_claim, &host);
   runtime_lock();
   deputy_start(&host);
   runtime_unlock();
   vector_free(&host.kept);
   if (handover.deputy >= 0)
      out_names_visit_descriptors(close_claim, NULL);
}

void own_deputy_start(void)
{
   if (handover.deputy < 0)
      task_call_on_own_stack(start);
}
