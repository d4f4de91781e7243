// SPDX-License-Identifier: GPL-2.0-or-later
// Stands in for the functions that start another program. Before an exec the files are written, and the
// companion leaves, as the next program would get a SIGCHLD for it.

#include "native/lifetime/exec.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "common/checkpoints/series.h"
#include "common/checkpoints/unfinished.h"
#include "common/checkpoints/wrappers.h"
#include "common/events/event_log.h"
#include "common/files/deputy.h"
#include "common/files/out_name.h"
#include "common/files/program.h"
#include "common/system/calls.h"
#include "native/halting/halting.h"
#include "native/lifetime/agenda.h"
#include "native/lifetime/companion.h"
#include "native/lifetime/environment.h"
#include "native/lifetime/errands.h"
#include "native/lifetime/event_file.h"
#include "native/lifetime/forks.h"
#include "native/lifetime/links.h"
#include "native/lifetime/live_file.h"
#include "native/lifetime/real_calls.h"
#include "native/lifetime/tasks.h"
#include "native/snapshots/identity.h"

typedef struct {
   int folder;
   const char* path;
   char* const* arguments;
   int flags;
   Bool searches_path;
} Exec;

static int replace_program(char* const* environment, const void* context)
{
   const Exec* exec = context;
   if (exec->searches_path)
      return libc.execvpe(exec->path, exec->arguments, environment);
   if (exec->folder == AT_FDCWD && !exec->flags)
      return libc.execve(exec->path, exec->arguments, environment);
   if (exec->flags == AT_EMPTY_PATH && !*exec->path)
      return libc.fexecve(exec->folder, exec->arguments, environment);
   return (int)with_errno(
      SYSTEM_CALL(execveat, exec->folder, exec->path, exec->arguments, environment, exec->flags));
}

static int replace_with(const Exec* exec, char* const* environment, const HChar* entry)
{
   return environment_is_passed_on() ? environment_pass_on(environment, entry, replace_program, exec)
                                     : replace_program(environment, exec);
}

static Bool is_program(int folder, const char* path)
{
   return file_status(folder, path).type == S_IFREG &&
      (!*path || SYSTEM_CALL(faccessat, folder, path, X_OK) == 0);
}

// A shell tries each folder of its path in turn, and we must not write a report for each.
static Bool is_likely_to_work(const Exec* exec)
{
   if (!exec->searches_path || strchr(exec->path, '/'))
      return is_program(exec->folder, exec->path);
   const HChar* folders = program_variable("PATH") ? program_variable("PATH") : "/bin:/usr/bin";
   for (SizeT length;; folders += length + 1) {
      length = strcspn(folders, ":");
      HChar path[PATH_CAPACITY];
      text_format(path, sizeof path, "%.*s%s%s", (Int)length, folders, length ? "/" : "", exec->path);
      if (is_program(AT_FDCWD, path))
         return True;
      if (!folders[length])
         return False;
   }
}

// Gives a parcel for the next program, or a negative number.
static Int wind_up(void)
{
   Bool is_followed = environment_is_passed_on();
   Bool reports =
      series_has_files() || (forks_have_allocated_enough() && !only_starts_commands(identity.executable));
   // The usual child leaves without ever having fetched its links.
   if (process.forked_from[0] && !reports && !is_followed && !live_file_path() && !event_log_is_wanted()) {
      companion_dismiss();
      live_file_remove();
      return NO_DESCRIPTOR;
   }
   if (reports && is_followed) {
      companion_suspend();
      series_set_massif_aside();
      out_names_leave_to_next_program();
      companion_resume();
   }
   if (reports) {
      Job job = {JOB_LAST, {ENDING_EXEC}, .searches = True, .is_followed = is_followed};
      agenda_have_done(&job);
      host_free(job.taken.path);
   }
   companion_suspend();
   if (!reports)
      event_file_end((Ending){ENDING_EXEC});
   if (is_followed || !reports)
      unfinished_remove();
   live_file_remove();
   if (!is_followed)
      deputy_dismiss();
   Int parcel = is_followed ? links_pack(LINKS_FOR_PROGRAM) : NO_DESCRIPTOR;
   descriptor_keep_on_exec(parcel);
   return parcel;
}

static int exec_recorded(const Exec* exec, char* const* environment)
{
   ucontext_t context;
   CAPTURE_CONTEXT(&context);
   Turn turn;
   if (!turn_begin(&turn, &context))
      return replace_with(exec, environment, NULL);
   Int parcel = wind_up();
   HChar* entry = environment_is_passed_on() ? environment_entry_for_exec(parcel) : NULL;
   // The next program gets this thread's mask. A handler that runs meanwhile must find nothing left to do.
   phase = PHASE_OFF;
   halting_come_back();
   halting_forbid();
   task_restore_signals(turn.signal_mask);
   int result = replace_with(exec, environment, entry);

   turn.saved_errno = errno;
   task_block_signals();
   halting_allow();
   halting_stand_aside(&context);
   phase = PHASE_RECORDING;
   host_free(entry);
   descriptor_close(&parcel);
   out_names_take_back();
   live_file_make_later();
   companion_resume();
   turn_end(&turn);
   return result;
}

static int exec_any(Exec exec, char* const* environment)
{
   real_calls_find();
   if (errands_are_possible() && !identity.is_attached && is_likely_to_work(&exec))
      return exec_recorded(&exec, environment);
   return replace_with(&exec, environment, NULL);
}

int exec_at(int folder, const char* path, char* const* arguments, char* const* environment, int flags)
{
   return exec_any((Exec){folder, path, arguments, flags}, environment);
}

// `rest` has the arguments after the first, and then perhaps the environment.
static int exec_list(Exec exec, const char* first, va_list rest, Bool has_environment)
{
   va_list counted;
   va_copy(counted, rest);
   SizeT count = 0;
   for (const char* word = first; word; word = va_arg(counted, const char*))
      count++;
   va_end(counted);
   const char* words[count + 1];
   words[0] = first;
   for (SizeT i = 1; i <= count; i++)
      words[i] = va_arg(rest, const char*);
   exec.arguments = (char* const*)words;
   return exec_any(exec, has_environment ? va_arg(rest, char* const*) : environ);
}

typedef struct {
   __typeof__(&posix_spawn) call;
   pid_t* pid;
   const char* path;
   const posix_spawn_file_actions_t* actions;
   const posix_spawnattr_t* attributes;
   char* const* arguments;
} Spawn;

static int start_child(char* const* environment, const void* context)
{
   const Spawn* spawn = context;
   return spawn->call(
      spawn->pid, spawn->path, spawn->actions, spawn->attributes, spawn->arguments, environment);
}

static int spawn_any(Spawn spawn, char* const* environment)
{
   return environment_is_passed_on() ? environment_pass_on(environment, NULL, start_child, &spawn)
                                     : start_child(environment, &spawn);
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name, readability-non-const-parameter)

STAND_IN int execve(const char* path, char* const* arguments, char* const* environment)
{
   return exec_at(AT_FDCWD, path, arguments, environment, 0);
}

STAND_IN int execveat(
   int folder, const char* path, char* const* arguments, char* const* environment, int flags);
STAND_IN int execveat(
   int folder, const char* path, char* const* arguments, char* const* environment, int flags)
{
   return exec_at(folder, path, arguments, environment, flags);
}

STAND_IN int fexecve(int fd, char* const* arguments, char* const* environment)
{
   return exec_at(fd, "", arguments, environment, AT_EMPTY_PATH);
}

STAND_IN int execv(const char* path, char* const* arguments)
{
   return exec_at(AT_FDCWD, path, arguments, environ, 0);
}

STAND_IN int execvpe(const char* name, char* const* arguments, char* const* environment)
{
   return exec_any((Exec){AT_FDCWD, name, arguments, .searches_path = True}, environment);
}

STAND_IN int execvp(const char* name, char* const* arguments)
{
   return exec_any((Exec){AT_FDCWD, name, arguments, .searches_path = True}, environ);
}

#define EXEC_WITH_LIST(name, searches, has_environment)                                                \
   STAND_IN int name(const char* path, const char* first, ...)                                         \
   {                                                                                                   \
      va_list rest;                                                                                    \
      va_start(rest, first);                                                                           \
      int result =                                                                                     \
         exec_list((Exec){AT_FDCWD, path, .searches_path = (searches)}, first, rest, has_environment); \
      va_end(rest);                                                                                    \
      return result;                                                                                   \
   }

EXEC_WITH_LIST(execl, False, False)
EXEC_WITH_LIST(execle, False, True)
EXEC_WITH_LIST(execlp, True, False)

STAND_IN int posix_spawn(pid_t* pid, const char* path, const posix_spawn_file_actions_t* actions,
   const posix_spawnattr_t* attributes, char* const* arguments, char* const* environment)
{
   real_calls_find();
   return spawn_any((Spawn){libc.posix_spawn, pid, path, actions, attributes, arguments}, environment);
}

STAND_IN int posix_spawnp(pid_t* pid, const char* name, const posix_spawn_file_actions_t* actions,
   const posix_spawnattr_t* attributes, char* const* arguments, char* const* environment)
{
   real_calls_find();
   return spawn_any((Spawn){libc.posix_spawnp, pid, name, actions, attributes, arguments}, environment);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name, readability-non-const-parameter)
