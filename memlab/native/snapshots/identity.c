// SPDX-License-Identifier: GPL-2.0-or-later
// Who the recorded process is.

#include "native/snapshots/identity.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "common/files/operations.h"
#include "common/files/program.h"
#include "common/options/options.h"
#include "common/system/calls.h"
#include "config.h"
#include "image/runtime/runtime.h"
#include "image/sources/proc_files.h"

Process process;
Identity identity = {.may_fork = True, .proc = NO_DESCRIPTOR};

Int program_pid(void)
{
   return process.pid;
}

// A shell has a getenv of its own, which knows nothing before main.
const HChar* program_variable(const HChar* name)
{
   for (HChar** entry = environ; entry && *entry; entry++)
      if (text_starts_with(*entry, name) && (*entry)[strlen(name)] == '=')
         return *entry + strlen(name) + 1;
   return NULL;
}

const HChar* program_directory(void)
{
   return process.directory;
}

Bool identity_is_caller(void)
{
   return SYSTEM_CALL(getpid) == process.pid;
}

// /proc may count the processes of another namespace, so our own pids are of no use there.
Int identity_open_folder(void)
{
   HChar name[16];
   text_format(name, sizeof name, "%d", process.pid);
   HChar* status = proc_read(identity.proc, "self/status", NULL);
   if (status && identity_is_caller())
      text_format(name, sizeof name, "self");
   else if (status && SYSTEM_CALL(getppid) == process.pid)
      text_format(name, sizeof name, "%llu", proc_number_field(status, "PPid:"));
   host_free(status);
   return (Int)descriptor_open(identity.proc, name, O_PATH);
}

ULong monotonic_ms(void)
{
   UWord now[2] = {0};
   SYSTEM_CALL(clock_gettime, CLOCK_MONOTONIC, now);
   return now[0] * 1000ULL + now[1] / 1000000;
}

// Process ids repeat, on one machine and across machines, so the time goes in too.
static void choose_id(ULong born_us)
{
   process.pid = (Int)SYSTEM_CALL(getpid);
   process.parent_pid = (Int)SYSTEM_CALL(getppid);
   text_format(process.id, sizeof process.id, "%d-%llx", process.pid, born_us);
   text_format(runtime.prefix, sizeof runtime.prefix, "==%d== ", process.pid);
}

static HChar* target_of_link(const HChar* link)
{
   HChar path[PATH_CAPACITY] = "";
   SYSTEM_CALL(readlinkat, AT_FDCWD, link, path, sizeof path - 1);
   return text_copy(path);
}

// The analyser lies beside the real file, which may have been named by a relative path or through a link.
static void find_own_files(void)
{
   Dl_info self;
   Int fd = dladdr(&identity, &self) ? (Int)descriptor_open(AT_FDCWD, self.dli_fname, O_PATH) : NO_DESCRIPTOR;
   HChar link[32];
   text_format(link, sizeof link, "/proc/self/fd/%d", fd);
   identity.library = target_of_link(link);
   if (!*identity.library && fd >= 0)
      identity.library = self.dli_fname;
   identity.analyser = file_beside(identity.library, "memlab-analyser");
   identity.executable = target_of_link("/proc/self/exe");
   descriptor_close(&fd);
}

static void read_command(void)
{
   SizeT length = 0;
   static HChar* words; // each attach reads them anew
   host_free(words);
   words = proc_read(AT_FDCWD, "/proc/self/cmdline", &length);
   // A server that has set its title pads it.
   while (words && identity.is_attached && length > 0 && (!words[length - 1] || words[length - 1] == ' '))
      words[--length] = '\0';
   for (SizeT at = 0; words && at < length; at += strlen(words + at) + 1)
      vector_push(&process.command, words + at);
   if (process.command.count == 0)
      vector_push(&process.command, "?");
}

void identity_start(void)
{
   static const HChar* const rank_variables[] = {
      "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID"};
   static struct utsname names;
   ULong born_us = kernel_time_us();
   process = (Process){.started_ms = born_us / 1000,
      .host = names.nodename,
      .options = options.given,
      .creator = "memlab " PACKAGE_VERSION ", native recorder"};
   SYSTEM_CALL(uname, &names);
   choose_id(born_us);
   HChar directory[PATH_CAPACITY] = "";
   SYSTEM_CALL(getcwd, directory, sizeof directory);
   process.directory = *directory == '/' ? text_copy(directory) : NULL;
   for (UInt i = 0; i < COUNT_OF(rank_variables) && !process.rank; i++)
      if (program_variable(rank_variables[i]))
         process.rank = text_copy(program_variable(rank_variables[i]));
   read_command();
   find_own_files();
   identity.proc = descriptor_hide(descriptor_open(AT_FDCWD, "/proc", O_PATH));
}

void identity_in_forked_child(ULong forked_at_us)
{
   memcpy(process.forked_from, process.id, sizeof process.id);
   choose_id(forked_at_us);
}
