// SPDX-License-Identifier: GPL-2.0-or-later
// The process that makes the run's files for a program which has given up its rights.
//
// It shares no memory with the program. The program's forked children share its socket, and it ends when the
// last of them has closed that.

#include "common/files/deputy.h"

#include <linux/errno.h>
#include <linux/prctl.h>
#include <linux/wait.h>

#include "common/files/handover.h"
#include "common/files/run_paths.h"
#include "common/system/calls.h"
#include "common/system/sockets.h"
#include "core/support/text.h"

// It stays for longer only if forked children still need it.
enum { LONGEST_FAREWELL_MS = 1000 };

static long own_child;

static const HChar analyser_request[] = "analyser";
static const HChar helper_request[] = "helper";

static Bool is_for_this_run(FileOperation* operation)
{
   operation->path[PATH_CAPACITY - 1] = operation->new_path[PATH_CAPACITY - 1] = '\0';
   return run_paths_include(operation->path) &&
      (operation->action != FILE_RENAME || run_paths_include(operation->new_path));
}

// Each request brings a socket for its answer, so that no process gets another's.
static void serve(Int socket, const DeputyHost* host)
{
   FileOperation operation;
   Int answers;
   for (long length; (length = socket_receive(socket, &operation, sizeof operation, &answers)) > 0;) {
      if (length == sizeof operation && is_for_this_run(&operation)) {
         Bool is_withheld = operation.action == FILE_OPEN_FOLDER && host->withholds_folders;
         FileOutcome outcome =
            is_withheld ? (FileOutcome){EPERM, .fd = NO_DESCRIPTOR} : file_perform(&operation, True);
         socket_send(answers, &outcome, sizeof outcome, outcome.fd);
         descriptor_close(&outcome.fd);
      } else if (length == sizeof analyser_request && answers >= 0) {
         host->start_analyser(answers);
      } else if (length == sizeof helper_request && answers >= 0 && host->start_helper) {
         host->start_helper(answers);
      }
      descriptor_close(&answers);
   }
}

// The program's pipes and ports must close when it closes them, and its memory must not be held twice.
static void let_go_of_program(Int kept, const DeputyHost* host)
{
   Int numbers[host->kept.count + 1];
   numbers[host->kept.count] = kept;
   for (SizeT i = 0; i < host->kept.count; i++)
      numbers[i] = host->kept.items[i];
   descriptors_close_all_but(numbers, host->kept.count + 1);
   SYSTEM_CALL(chdir, "/");
   SYSTEM_CALL(prctl, PR_SET_NAME, "memlab-deputy");
   host->let_go_of_memory();
}

// A child made so sends no SIGCHLD, and the program's `wait` does not see it.
static long fork_unseen(void)
{
   return SYSTEM_CALL(clone, 0);
}

Bool process_adopts_orphans(void)
{
   Int is_subreaper = 0;
   SYSTEM_CALL(prctl, PR_GET_CHILD_SUBREAPER, &is_subreaper);
   return is_subreaper || SYSTEM_CALL(getpid) == 1;
}

__attribute__((noreturn)) static void become_deputy(Int socket, Bool leaves_family, const DeputyHost* host)
{
   // Ctrl-C, or a service manager's SIGTERM to all, is just what makes the program write its files.
   kernel_block_all_signals();
   SYSTEM_CALL(setsid, 0);
   if (!leaves_family || fork_unseen() <= 0) {
      let_go_of_program(socket, host);
      serve(socket, host);
      // The program might adopt what we leave.
      descriptors_close_range(0, ~0U);
      while (SYSTEM_CALL(wait4, -1) > 0)
         continue;
   }
   SYSTEM_CALL(exit_group, 0);
   __builtin_unreachable();
}

void deputy_start(const DeputyHost* host)
{
   Int ends[2];
   if (handover.deputy >= 0 || socket_pair(ends) < 0)
      return;
   Int ours = descriptor_hide(ends[0]);
   Int theirs = descriptor_hide(ends[1]);
   // An orphan that came back to the program would be an ordinary child, which `wait` does see.
   Bool leaves_family = !process_adopts_orphans();
   long child = ours >= 0 && theirs >= 0 ? fork_unseen() : -1;
   if (child == 0)
      become_deputy(theirs, leaves_family, host);
   descriptor_close(&theirs);
   if (child < 0)
      descriptor_close(&ours);
   else if (leaves_family)
      SYSTEM_CALL(wait4, child, NULL, __WALL);
   handover.deputy = ours;
   own_child = leaves_family ? 0 : MAX_OF(child, 0);
}

void deputy_dismiss(void)
{
   long result = own_child ? SYSTEM_CALL(wait4, own_child, NULL, __WCLONE | WNOHANG) : -ECHILD;
   if (result == 0)
      descriptor_close(&handover.deputy);
   for (UInt ms = 0; result == 0 && ms < LONGEST_FAREWELL_MS; ms++) {
      kernel_sleep_us(1000);
      result = SYSTEM_CALL(wait4, own_child, NULL, __WCLONE | WNOHANG);
   }
}

Bool deputy_start_analyser(Int socket)
{
   return handover.deputy >= 0 &&
      socket_send(handover.deputy, analyser_request, sizeof analyser_request, socket);
}

Bool deputy_start_helper(Int socket)
{
   return handover.deputy >= 0 && socket_send(handover.deputy, helper_request, sizeof helper_request, socket);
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
   if (MAX_OF(strlen(path), strlen(new_path)) >= PATH_CAPACITY)
      return (FileOutcome){ENAMETOOLONG, FILE_IS_MISSING, NO_DESCRIPTOR};
   FileOperation operation = {action, draft};
   memcpy(operation.path, path, strlen(path) + 1);
   memcpy(operation.new_path, new_path, strlen(new_path) + 1);
   FileOutcome outcome;
   return ask(&operation, &outcome) ? outcome : file_perform(&operation, False);
}
