// SPDX-License-Identifier: GPL-2.0-or-later
// The process that makes the run's files for a program which has given up its rights.
//
// It shares no memory with the program. The program's forked children share its socket, and it ends when the
// last of them has closed that.

#include "files/deputy.h"

#include "files/handover.h"
#include "files/run_paths.h"
#include "platform/analyser_process.h"
#include "platform/internals_process.h"
#include "platform/sockets.h"
#include "symbols/analyser.h"

#include "pub_tool_aspacehl.h"
#include "pub_tool_aspacemgr.h"
#include "pub_tool_clientstate.h"
#include "pub_tool_libcfile.h"
#include "pub_tool_libcproc.h"
#include "pub_tool_libcsignal.h"

enum { NAME_TOO_LONG = 36, ASK_IF_SUBREAPER = 37 };

static const HChar analyser_request[] = "analyser";

static Bool is_for_this_run(FileOperation* operation)
{
   operation->path[PATH_CAPACITY - 1] = operation->new_path[PATH_CAPACITY - 1] = '\0';
   return run_paths_include(operation->path) &&
      (operation->action != FILE_RENAME || run_paths_include(operation->new_path));
}

// Each request brings a socket for its answer, so that no process gets another's.
static void serve(Int socket)
{
   FileOperation operation;
   Int answers;
   for (Word length; (length = socket_receive(socket, &operation, sizeof operation, &answers)) > 0;) {
      if (length == sizeof operation && is_for_this_run(&operation)) {
         FileOutcome outcome = file_perform(&operation, True);
         socket_send(answers, &outcome, sizeof outcome, outcome.fd);
         descriptor_close(&outcome.fd);
      } else if (length == sizeof analyser_request && answers >= 0) {
         analyser_process_start_as_child(answers);
      }
      descriptor_close(&answers);
   }
}

// The program's pipes and ports must close when it closes them, and its memory must not be held twice.
static void let_go_of_program(Int kept)
{
   descriptors_close_range(0, kept - 1);
   descriptors_close_range(kept + 1, ~0U);
   Int n_segments;
   Addr* starts = VG_(get_segment_starts)(SkAnonC | SkFileC | SkShmC, &n_segments);
   for (Int i = 0; i < n_segments; i++)
      KERNEL(munmap, starts[i], VG_(am_find_nsegment)(starts[i])->end + 1 - starts[i]);
   KERNEL(chdir, "/");
   // A search for the program by name, as by pkill, must not find the deputy.
   KERNEL(prctl, VKI_PR_SET_NAME, "memlab-deputy");
   HChar** end = internals_end_of_arguments();
   for (HChar** word = end - 1 - VG_(sizeXA)(VG_(args_for_client)); word < end; word++)
      VG_(memset)(*word, 0, VG_(strlen)(*word));
}

// A child made so sends no SIGCHLD, and the program's `wait` does not see it.
static Word fork_unseen(void)
{
   return KERNEL(clone, 0);
}

static Bool adopts_orphans(void)
{
   Int is_subreaper = 0;
   KERNEL(prctl, ASK_IF_SUBREAPER, &is_subreaper);
   return is_subreaper || VG_(getpid)() == 1;
}

__attribute__((noreturn)) static void become_deputy(Int socket, Bool leaves_family)
{
   // Ctrl-C, or a service manager's SIGTERM to all, is just what makes the program write its files.
   vki_sigset_t all;
   VG_(memset)(&all, 0xFF, sizeof all);
   VG_(sigprocmask)(VKI_SIG_SETMASK, &all, NULL);
   KERNEL(setsid, 0);
   if (!leaves_family || fork_unseen() <= 0) {
      let_go_of_program(socket);
      serve(socket);
   }
   KERNEL(exit_group, 0);
   __builtin_unreachable();
}

static void start(void)
{
   Int ends[2];
   if (handover.deputy >= 0 || socket_pair(ends) < 0)
      return;
   Int ours = descriptor_hide(ends[0]);
   Int theirs = descriptor_hide(ends[1]);
   // An orphan that came back to the program would be an ordinary child, which `wait` does see.
   Bool leaves_family = !adopts_orphans();
   Word child = ours >= 0 && theirs >= 0 ? fork_unseen() : -1;
   if (child == 0)
      become_deputy(theirs, leaves_family);
   descriptor_close(&theirs);
   if (child < 0)
      descriptor_close(&ours);
   else if (leaves_family)
      KERNEL(wait4, child, NULL, ANY_KIND_OF_CHILD);
   handover.deputy = ours;
}

// Shells and make set the ids that they already have.
static Bool names_another_user(const UWord* ids, UInt count)
{
   for (UInt i = 0; i < count; i++)
      if ((UInt)ids[i] != ~0U && (UInt)ids[i] != (UInt)VG_(geteuid)())
         return True;
   return False;
}

static Bool may_cost_access(UInt number, const UWord* arguments)
{
   switch (number) {
   case KERNEL_WIDE_IDS(setuid):
   case KERNEL_WIDE_IDS(setfsuid):
      return names_another_user(arguments, 1);
   case KERNEL_WIDE_IDS(setreuid):
      return names_another_user(arguments, 2);
   case KERNEL_WIDE_IDS(setresuid):
      return names_another_user(arguments, 3);
   case __NR_prctl:
      return arguments[0] == PRCTL_SET_SECCOMP;
   case __NR_capset:
   case __NR_chroot:
   case __NR_pivot_root:
   case __NR_mount:
   case __NR_umount2:
   case __NR_unshare:
   case __NR_setns:
   case LANDLOCK_RESTRICT_SELF:
      return True;
   default:
      return False;
   }
}

// The program may have lost sight of the analyser's file, or the right to start a process.
static Bool start_analyser(Int socket)
{
   return handover.deputy >= 0 &&
      socket_send(handover.deputy, analyser_request, sizeof analyser_request, socket);
}

void deputy_resume(void)
{
   if (handover.deputy >= 0)
      analyser_start_through(start_analyser);
}

void deputy_before_syscall(UInt number, const UWord* arguments)
{
   if (may_cost_access(number, arguments)) {
      analyser_start_through(start_analyser);
      start();
   }
}

// False if the deputy refuses, or has been killed.
static Bool ask(const FileOperation* operation, FileOutcome* outcome)
{
   Int ends[2];
   if (handover.deputy < 0 || !run_paths_include(operation->path) || socket_pair(ends) < 0)
      return False;
   socket_send(handover.deputy, operation, sizeof *operation, ends[1]);
   descriptor_close(&ends[1]);
   Int fd;
   Bool is_done = socket_receive(ends[0], outcome, sizeof *outcome, &fd) == sizeof *outcome;
   outcome->fd = fd;
   descriptor_close(&ends[0]);
   return is_done;
}

FileOutcome file_do(FileAction action, const HChar* path, const HChar* new_path, DraftName draft)
{
   new_path = new_path ? new_path : "";
   if (MAX_OF(VG_(strlen)(path), VG_(strlen)(new_path)) >= PATH_CAPACITY)
      return (FileOutcome){NAME_TOO_LONG, FILE_IS_MISSING, NO_DESCRIPTOR};
   FileOperation operation = {action, draft};
   VG_(strcpy)(operation.path, path);
   VG_(strcpy)(operation.new_path, new_path);
   FileOutcome outcome;
   return ask(&operation, &outcome) ? outcome : file_perform(&operation, False);
}
