// SPDX-License-Identifier: GPL-2.0-or-later
// Starts and ends memlab-analyser in a way that the program cannot notice.
//
// A child that calls exec sends SIGCHLD when it ends, and the program's `wait` sees it. So the analyser is
// the child of a keeper, which never calls exec and so can do without both. The two share the tool's memory
// until then, because copying the page tables of a big program would take longer than the analyser's work.

#include "platform/analyser_process.h"

#include "platform/own_threads.h"
#include "platform/kernel.h"

#include "pub_tool_libcfile.h"
#include "pub_tool_libcsignal.h"

enum { STACK_SIZE = 1 << 16, MAY_EXECUTE = 1 };

static HChar path[VKI_PATH_MAX];
static UChar* stacks; // the keeper's, and then the analyser's
static Int keeper;
static volatile Int analyser;

void analyser_process_find(void)
{
   static const HChar name[] = "/memlab-analyser";
   // The kernel has followed the link that registers the tool in Valgrind's own folder.
   VG_(readlink)("/proc/self/exe", path, sizeof path - sizeof name);
   HChar* slash = VG_(strrchr)(path, '/');
   if (slash)
      VG_(strcpy)(slash, name);
   if (!slash || KERNEL(faccessat, VKI_AT_FDCWD, path, MAY_EXECUTE) < 0)
      path[0] = '\0';
}

Bool analyser_process_is_installed(void)
{
   return path[0] != '\0';
}

// A socket may itself have one of the numbers 0 to 2, so it is first copied beyond them.
static void keep_only(Int socket)
{
   socket = KERNEL(fcntl, socket, VKI_F_DUPFD, 3);
   KERNEL(dup3, socket, 0);
   KERNEL(dup3, socket, 1);
   descriptors_close_range(2, ~0U);
   // Its complaints must not go into a file that it opens later.
   KERNEL(openat, VKI_AT_FDCWD, "/dev/null", VKI_O_WRONLY);
}

static Word become_analyser(void* unused)
{
   const HChar* const arguments[] = {path, NULL};
   KERNEL(execve, path, arguments, arguments + 1);
   return 1;
}

static Word keep(void* socket)
{
   KERNEL(prctl, VKI_PR_SET_NAME, "memlab-keeper");
   keep_only((Int)(Word)socket);
   analyser = own_thread_clone(
      become_analyser, NULL, stacks + 2 * STACK_SIZE, VKI_CLONE_VM | VKI_CLONE_VFORK | VKI_SIGCHLD);
   // The tool learns of the analyser's end when the socket closes.
   descriptors_close_range(0, ~0U);
   // The process id stays the analyser's for as long as nobody collects its status.
   vki_siginfo_t status;
   enum { BY_ID = 1, HAS_EXITED = 4, LEAVE_IT = 0x1000000 };
   if (analyser > 0)
      KERNEL(waitid, BY_ID, analyser, &status, HAS_EXITED | LEAVE_IT);
   analyser = 0;
   KERNEL(wait4, -1);
   return 0;
}

Bool analyser_process_start(Int socket)
{
   if (!stacks)
      stacks = host_map(2 * STACK_SIZE);
   // Ctrl-C reaches these two as well, and is just what makes the program write its profile.
   vki_sigset_t all, usual;
   VG_(memset)(&all, 0xFF, sizeof all);
   VG_(sigprocmask)(VKI_SIG_SETMASK, &all, &usual);
   keeper = own_thread_clone(keep, (void*)(Word)socket, stacks + STACK_SIZE, VKI_CLONE_VM);
   VG_(sigprocmask)(VKI_SIG_SETMASK, &usual, NULL);
   return keeper > 0;
}

void analyser_process_end(void)
{
   Int running = analyser;
   if (keeper > 0 && running > 0)
      KERNEL(kill, running, VKI_SIGKILL);
   while (keeper > 0 && KERNEL(wait4, keeper, NULL, ANY_KIND_OF_CHILD) == -VKI_EINTR)
      continue;
   keeper = 0;
}

void analyser_process_start_as_child(Int socket)
{
   while (KERNEL(wait4, -1, NULL, VKI_WNOHANG) > 0)
      continue;
   if (KERNEL(clone, VKI_SIGCHLD) == 0) {
      keep_only(socket);
      KERNEL(exit_group, become_analyser(NULL));
   }
}
