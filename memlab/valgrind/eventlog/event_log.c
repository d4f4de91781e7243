// SPDX-License-Identifier: GPL-2.0-or-later
// The event log: which events go into it, and when it is flushed.

#include "capture/process.h"
#include "capture/threads.h"
#include "heap/accounts.h"
#include "eventlog/lines.h"
#include "files/handover.h"
#include "output/closing.h"
#include "output/out_name.h"
#include "residency/faults.h"
#include "setup/feature.h"

#include "pub_tool_libcfile.h"
#include "pub_tool_threadstate.h"
#include "pub_tool_vkiscnums.h"

// How long a line may wait in the buffer while the program computes.
enum { MAX_DELAY_MS = 100 };

typedef enum { STACK_UNWRITTEN, STACK_WRITTEN } StackState;

static OutputOption output;
static SizeFilter filter = {.max = ~0ULL};

static OutFile* file;
static Bool is_yet_to_open;
static VECTOR(UChar) stack_states; // by site id
static LoggedBlock resized;        // the first half of a realloc, if it has a site
static UInt thread_number;
static Bool moment_is_stale = True;
static ULong flushed_ms;

static void flush(void)
{
   if (file)
      out_flush(file);
   if (file && file->error) {
      out_close(file);
      file = NULL;
   }
   flushed_ms = ledger.clock.ms;
}

static OutFile* open_for_this_program(const HChar* name)
{
   // The lines of two processes in one stream could not be told apart.
   if (out_is_stream(name))
      return handover.is_child ? NULL : out_open_growing(name);
   HChar* path = VG_(strdup)("memlab.path", name);
   if (handover.event_logs > 0)
      path = path_append(path, ".exec%u", handover.event_logs);
   OutFile* opened = out_open_growing(path);
   handover.event_logs += opened != NULL;
   VG_(free)(path);
   return opened;
}

static void open_file(void)
{
   file = out_path(&output) ? open_for_this_program(out_path(&output)) : NULL;
   is_yet_to_open = False;
   if (file)
      lines_write_start(file, &filter);
   flush();
}

static NEVER_INLINE void write_stack(const Site* site)
{
   while (stack_states.count <= site->id)
      vector_push(&stack_states, STACK_UNWRITTEN);
   stack_states.items[site->id] = STACK_WRITTEN;
   // So that the buffer does not run over in the middle of the line.
   if (file->out.n_buffered > OUT_BUFFER_SIZE / 2)
      flush();
   if (file)
      lines_write_stack(file, site);
}

// Does what must come before a line about one of the site's blocks. False if there is no file.
ALWAYS_INLINE Bool prepare_line(const Site* site)
{
   if (UNLIKELY(is_yet_to_open))
      open_file();
   if (file && UNLIKELY(site->id >= stack_states.count || stack_states.items[site->id] == STACK_UNWRITTEN))
      write_stack(site);
   if (file && UNLIKELY(file->out.n_buffered > OUT_BUFFER_SIZE - BLOCK_LINE_CAPACITY))
      flush();
   if (UNLIKELY(moment_is_stale)) {
      lines_set_moment(thread_number + 1, clock_ms());
      moment_is_stale = False;
   }
   return file != NULL;
}

ALWAYS_INLINE Bool is_logged(const LoggedBlock* block)
{
   const Site* site = block->site;
   return block->size >= filter.min && block->size <= filter.max && !site->is_inherited &&
      site->heap != &ledger.ignored_heap && site->heap != &faults_heap;
}

static void on_resized(const LoggedBlock* block)
{
   Bool had_old = is_logged(&resized);
   Bool has_new = is_logged(block);
   if ((!had_old && !has_new) || !prepare_line(has_new ? block->site : resized.site))
      return;
   if (had_old && has_new)
      lines_write_realloc(file, &resized, block);
   else if (has_new)
      lines_write_alloc(file, block);
   else
      lines_write_free(file, &resized);
}

static void on_block(BlockEvent event, Site* site, Addr start, SizeT size)
{
   LoggedBlock block = {site, start, size};
   if (event == BLOCK_RESIZED_FROM)
      resized = block;
   else if (event == BLOCK_RESIZED_TO)
      on_resized(&block);
   else if (is_logged(&block) && prepare_line(site))
      (event == BLOCK_ALLOCATED ? lines_write_alloc : lines_write_free)(file, &block);
}

static void block_moved(const Site* site, Range from, Range to)
{
   resized = (LoggedBlock){site, from.start, from.end - from.start};
   on_resized(&(LoggedBlock){site, to.start, to.end - to.start});
}

static Bool start(void)
{
   if (filter.min > filter.max)
      option_refuse("--event-log-min-size", "It is above --event-log-max-size, so nothing would be logged.");
   if (!output.pattern) {
      if (filter.min != 0 || filter.max != ~0ULL)
         option_refuse(filter.min ? "--event-log-min-size" : "--event-log-max-size", "It needs --event-log.");
      return False;
   }
   out_check(&output);
   // Opening empties the file, and the run may yet be refused.
   is_yet_to_open = True;
   heaps_listen(&ledger, on_block);
   return True;
}

static void thread_resumed(ThreadId tid)
{
   // A forked child opens its own only once it has an event, as most just exec.
   if (UNLIKELY(is_yet_to_open) && !process.forked_from[0])
      open_file();
   thread_number = thread_of(tid)->number;
   moment_is_stale = True;
   if (file && file->out.n_buffered > 0 && clock_ms() - flushed_ms >= MAX_DELAY_MS)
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
   if (file && file->out.n_buffered > 0 && !never_blocks(number))
      flush();
}

static void in_forked_child(ThreadId tid)
{
   if (file) {
      VG_(close)(file->fd);
      is_yet_to_open = True;
      file = NULL;
   }
   stack_states.count = 0;
}

// A checkpoint may be the last that is heard of the process.
static void before_profile(const struct ProfileContents* contents)
{
   flush();
}

static void finish(const struct ProfileContents* contents)
{
   if (file)
      lines_write_end(file, clock_ms());
   flush();
   if (file)
      closing_note_file(file->path, "memlab report");
}

static const Option event_log_options[] = {
   {"--event-log", OPTION_OUTPUT, &output, NULL, "stream a line of JSON for each allocation and free"},
   {"--event-log-min-size", OPTION_SIZE, &filter.min, "0", "leave smaller blocks out of it"},
   {"--event-log-max-size", OPTION_SIZE, &filter.max, NULL, "leave bigger blocks out of it"},
   {0},
};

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
