// SPDX-License-Identifier: GPL-2.0-or-later
// The event log: which events go into it, and when it is flushed.

#include "capture/process.h"
#include "capture/threads.h"
#include "common/events/event_log.h"
#include "common/files/closing.h"
#include "common/files/out_name.h"
#include "heap/accounts.h"
#include "output/reports.h"
#include "residency/faults.h"
#include "setup/feature.h"
#include "symbols/symbols.h"

#include "pub_tool_libcfile.h"
#include "pub_tool_threadstate.h"
#include "pub_tool_vkiscnums.h"

// How long a line may wait in the buffer while the program computes.
enum { MAX_DELAY_MS = 100 };

static LoggedBlock resized; // the first half of a realloc
static Bool logs_resized;
static UInt thread_number;
static Bool moment_is_stale = True;
static ULong flushed_ms;

static void flush(void)
{
   event_log_flush();
   flushed_ms = ledger.clock.ms;
}

static Bool has_waiting_lines(void)
{
   return event_log.file && event_log.file->out.n_buffered > 0;
}

static const Process* current_process(void)
{
   return current_recording()->process;
}

static void write_stack(OutFile* file, UInt site)
{
   lines_write_stack(file, &all_symbols, ledger.sites.items[site]);
}

ALWAYS_INLINE Bool is_logged(const Site* site, SizeT size)
{
   return event_log_wants_size(size) && !site->is_inherited && site->heap != &ledger.ignored_heap &&
      site->heap != &faults_heap;
}

static void on_block(BlockEvent event, Site* site, Addr start, SizeT size)
{
   LoggedBlock block = {site->id, start, size};
   const LoggedBlock* logged = is_logged(site, size) ? &block : NULL;
   if (event == BLOCK_RESIZED_FROM) {
      resized = block;
      logs_resized = logged != NULL;
      return;
   }
   const LoggedBlock* old = event == BLOCK_RESIZED_TO && logs_resized ? &resized : NULL;
   if (!old && !logged)
      return;
   if (UNLIKELY(moment_is_stale)) {
      lines_set_moment(thread_number + 1, clock_ms());
      moment_is_stale = False;
   }
   if (event == BLOCK_FREED)
      event_log_write(logged, NULL);
   else
      event_log_write(old, logged);
}

static void block_moved(const Site* site, Range from, Range to)
{
   on_block(BLOCK_RESIZED_FROM, (Site*)site, from.start, from.end - from.start);
   on_block(BLOCK_RESIZED_TO, (Site*)site, to.start, to.end - to.start);
}

static Bool start(void)
{
   if (!event_log_is_wanted())
      return False;
   out_check(&event_log.output);
   // The run may yet be refused.
   event_log.is_yet_to_open = True;
   event_log.process = current_process;
   event_log.write_stack = write_stack;
   heaps_listen(&ledger, on_block);
   return True;
}

static void thread_resumed(ThreadId tid)
{
   if (UNLIKELY(event_log.is_yet_to_open) && !process.forked_from[0])
      event_log_open();
   thread_number = thread_of(tid)->number;
   moment_is_stale = True;
   if (has_waiting_lines() && clock_ms() - flushed_ms >= MAX_DELAY_MS)
      flush();
}

// The calls that busy programs make all the time, and that never wait for anything outside the process.
static Bool never_blocks(UInt number)
{
   switch (number) {
   case __NR_brk:
   case __NR_munmap:
   case __NR_mremap:
   case __NR_mprotect:
   case __NR_madvise:
   case __NR_clock_gettime:
   case __NR_gettimeofday:
   case __NR_getpid:
   case __NR_gettid:
   case __NR_rt_sigprocmask:
      return True;
   default:
      return False;
   }
}

static void before_syscall(ThreadId tid, UInt number, const UWord* arguments)
{
   if (has_waiting_lines() && !never_blocks(number))
      flush();
}

static void in_forked_child(ThreadId tid)
{
   if (event_log.file)
      VG_(close)(event_log.file->fd);
   event_log_restart();
}

// A checkpoint may be the last that is heard of the process.
static void before_profile(const struct ProfileContents* contents)
{
   flush();
}

static void finish(const struct ProfileContents* contents)
{
   if (event_log.file)
      lines_write_end(event_log.file, clock_ms());
   flush();
   if (event_log.file)
      closing_note_file(event_log.file->path, "memlab report");
}

const Feature event_log_feature = {
   .title = "event log",
   .options = event_log_options,
   .start = start,
   .thread_resumed = thread_resumed,
   .before_syscall = before_syscall,
   .in_forked_child = in_forked_child,
   .block_moved = block_moved,
   .before_profile = before_profile,
   .finish = finish,
};
