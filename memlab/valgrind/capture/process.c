// SPDX-License-Identifier: GPL-2.0-or-later
// Who this process is and how it ended, as its system calls tell.

#include "capture/process.h"

#include "capture/site_lookup.h"
#include "capture/stacks.h"
#include "capture/threads.h"
#include "heap/hidden.h"
#include "heap/quarantine.h"
#include "platform/internals.h"
#include "setup/feature.h"
#include "symbols/analyser.h"

#include "pub_tool_libcproc.h"
#include "pub_tool_machine.h"
#include "pub_tool_tooliface.h"
#include "pub_tool_vkiscnums.h"

enum { MAP_FOR_STACK = 0x20000, NOT_EXITED = -1 };

Process process;

static Int exit_status = NOT_EXITED;

// Taken in the parent, as its children may first run in any order.
static ULong forked_at_us;

static ULong now_us(void)
{
   struct vki_timeval now;
   VG_(gettimeofday)(&now, NULL);
   return now.tv_sec * 1000000ULL + now.tv_usec;
}

// Process ids repeat, on one machine and across machines, so the time goes in too.
static void choose_id(ULong born_us)
{
   VG_(snprintf)(process.id, sizeof process.id, "%d-%llx", VG_(getpid)(), born_us);
   process.parent_pid = VG_(getppid)();
}

static void before_fork(ThreadId tid)
{
   forked_at_us = now_us();
   analyser_rest();
   features_notify(before_fork, tid);
}

static void in_forked_child(ThreadId tid)
{
   VG_(strcpy)(process.forked_from, process.id);
   choose_id(forked_at_us);
   threads_keep_only(tid);
   heaps_inherit(&ledger);
   site_lookup_forget_all();
   features_notify(in_forked_child, tid);
}

static Bool is_mmap(UInt number)
{
#ifdef __NR_mmap2
   return number == __NR_mmap2;
#else
   return number == __NR_mmap;
#endif
}

static void before_syscall(ThreadId tid, UInt number, UWord* arguments, UInt n_arguments)
{
   thread_of(tid)->is_in_syscall = True;
   thread_of(tid)->is_exiting = number == __NR_exit_group || number == __NR_exit;
   if (number == __NR_exit_group || (number == __NR_exit && threads_count_alive() == 1)) {
      exit_status = (Int)(arguments[0] & 0xFF);
      threads_note_process_end();
   }
   if (is_mmap(number) && !(arguments[3] & VKI_MAP_FIXED))
      quarantine_make_room(arguments[1]);
   features_notify(before_syscall, tid, number, arguments);
}

// Advice that would harm whatever block is given these pages next.
static Bool outlasts_free(UWord advice)
{
   enum { DONT_FORK = 10, WIPE_ON_FORK = 18, INSTALL_GUARD = 102 };
   return advice == DONT_FORK || advice == WIPE_ON_FORK || advice == INSTALL_GUARD;
}

static void after_syscall(ThreadId tid, UInt number, UWord* arguments, UInt n_arguments, SysRes result)
{
   features_notify(after_syscall, tid, number, arguments, result);
   if (sr_isError(result))
      return;
   if (is_mmap(number) && (arguments[3] & MAP_FOR_STACK)) {
      stacks_add_for_thread(sr_Res(result), sr_Res(result) + arguments[1]);
   } else if (number == __NR_madvise && outlasts_free(arguments[2])) {
      hidden_note_tampering(arguments[0], VG_PGROUNDUP(arguments[0] + arguments[1]));
   } else if (number == __NR_prctl && arguments[0] == VKI_PR_SET_NAME) {
      threads_set_name(tid, arguments[1]);
   } else if (number == __NR_sigaltstack && arguments[0]) {
      Addr start = VG_(thread_get_altstack_min)(tid);
      Bool is_off = (((const vki_stack_t*)arguments[0])->ss_flags & VKI_SS_DISABLE) != 0;
      stacks_set_alternate(tid, start, start + (is_off ? 0 : VG_(thread_get_altstack_size)(tid)));
   }
}

void process_register(void)
{
   VG_(needs_syscall_wrapper)(before_syscall, after_syscall);
   VG_(atfork)(before_fork, NULL, in_forked_child);
}

void process_start(void)
{
   static const HChar* const rank_variables[] = {
      "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID"};
   ULong born_us = now_us();
   choose_id(born_us);
   process.started_ms = born_us / 1000 - VG_(read_millisecond_timer)();
   for (UInt i = 0; i < COUNT_OF(rank_variables) && !process.rank; i++) {
      const HChar* rank = VG_(getenv)(rank_variables[i]);
      process.rank = rank ? VG_(strdup)("memlab.rank", rank) : NULL;
   }
}

Bool process_is_exiting(void)
{
   return exit_status != NOT_EXITED;
}

Ending process_ending(void)
{
   if (process_is_exiting())
      return (Ending){ENDING_EXIT, exit_status};
   return (Ending){ENDING_SIGNAL, internals_last_signal()};
}
