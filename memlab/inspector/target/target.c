// SPDX-License-Identifier: GPL-2.0-or-later
// Finds a process in /proc, and describes it.

#include "inspector/target/target.h"

#include <dirent.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "image/sources/proc_files.h"
#include "inspector/target/refusal.h"

enum { STAT_PARENT = 4, STAT_FLAGS = 9, STAT_START_TIME = 22, STAT_START_OF_STACK = 28 };
enum { KERNEL_THREAD = 0x200000 };
enum { TURN_PATIENCE_US = 60000000, BETWEEN_TRIES_US = 10000 };

static ULong read_clock_us(clockid_t clock)
{
   struct timespec now;
   clock_gettime(clock, &now);
   return now.tv_sec * 1000000ULL + now.tv_nsec / 1000;
}

ULong monotonic_us(void)
{
   return read_clock_us(CLOCK_MONOTONIC);
}

// The second field is the thread's name, which may hold spaces and brackets.
static const HChar* find_stat_field(const HChar* stat, UInt number)
{
   const HChar* at = stat ? strrchr(stat, ')') : NULL;
   for (UInt field = 2; at && field < number; field++)
      at = strchr(at + 1, ' ');
   return at ? at + 1 : "X";
}

ULong stat_field(const HChar* stat, UInt number)
{
   return strtoull(find_stat_field(stat, number), NULL, 10);
}

HChar* target_read_thread_file(const Target* target, Int tid, const HChar* name)
{
   HChar path[64];
   text_format(path, sizeof path, "%d/%s", tid, name);
   return proc_read(target->threads, path, NULL);
}

HChar target_thread_state(const Target* target, Int tid)
{
   HChar* stat = target_read_thread_file(target, tid, "stat");
   HChar state = *find_stat_field(stat, 3);
   host_free(stat);
   return state;
}

Bool target_thread_has_ended(const Target* target, Int tid)
{
   return strchr("ZX", target_thread_state(target, tid)) != NULL;
}

ThreadIds target_list_threads(const Target* target)
{
   ThreadIds ids = {0};
   Int descriptor = openat(target->threads, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
   DIR* folder = descriptor >= 0 ? fdopendir(descriptor) : NULL;
   if (!folder)
      return ids;
   for (const struct dirent* entry; (entry = readdir(folder));)
      if (is_digit(entry->d_name[0]))
         vector_push(&ids, (Int)strtol(entry->d_name, NULL, 10));
   closedir(folder);
   return ids;
}

Int target_open_file(const Target* target, const HChar* name, Int flags)
{
   Int file = openat(target->folder, name, flags | O_CLOEXEC);
   if (file < 0)
      target_refuse_access(target, target->task, errno);
   return file;
}

static Int open_folder(Int pid, const HChar* name)
{
   HChar path[64];
   text_format(path, sizeof path, "/proc/%d/%s", pid, name);
   Int folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
   if (folder < 0 && access("/proc/self", F_OK) != 0)
      refuse("/proc is not mounted, and memlab needs it to find process %d", pid);
   if (folder < 0)
      refuse("there is no process %d", pid);
   return folder;
}

static Int process_of_thread(Int tid)
{
   Int folder = open_folder(tid, "");
   HChar* status = proc_read(folder, "status", NULL);
   Int pid = (Int)proc_number_field(status, "Tgid:");
   host_free(status);
   close(folder);
   return pid ? pid : tid;
}

static void check_kind(const Target* target)
{
   HChar* stat = proc_read(target->folder, "stat", NULL);
   if (stat_field(stat, STAT_FLAGS) & KERNEL_THREAD)
      refuse("process %d is a thread of the kernel, and has no heap", target->pid);
   host_free(stat);
   close(target_open_file(target, "mem", O_RDONLY));
   UChar identity[EI_NIDENT] = {0};
   Int program = proc_open(target->folder, "exe");
   if (sizeof(Addr) < 8 || (read(program, identity, EI_NIDENT) > 0 && identity[EI_CLASS] == ELFCLASS32))
      refuse(
         "process %d is a 32-bit program, and memlab reads the heaps of amd64 and arm64 only", target->pid);
   close(program);
}

Target target_open(Int pid)
{
   Target target = {.pid = process_of_thread(pid), .page_size = sysconf(_SC_PAGESIZE)};
   target.threads = open_folder(target.pid, "task");
   ThreadIds ids = target_list_threads(&target);
   for (SizeT i = 0; i < ids.count && !target.task; i++)
      if (!target_thread_has_ended(&target, ids.items[i]))
         target.task = ids.items[i];
   vector_free(&ids);
   if (!target.task)
      refuse_as_gone(target.pid);
   target.folder = open_folder(target.task, "");
   check_kind(&target);
   return target;
}

Int target_await_turn(const Target* target)
{
   Int turn = openat(target->threads, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
   ULong deadline_us = monotonic_us() + TURN_PATIENCE_US;
   for (; flock(turn, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK; usleep(BETWEEN_TRIES_US))
      if (monotonic_us() > deadline_us)
         refuse_for_now("another memlab has been busy with process %d for %d s; try again later", target->pid,
            TURN_PATIENCE_US / 1000000);
   return turn;
}

Bool target_shares_namespace(const Target* target, const HChar* kind)
{
   HChar path[32];
   text_format(path, sizeof path, "/proc/self/ns/%s", kind);
   struct stat ours;
   struct stat theirs;
   return stat(path, &ours) != 0 || fstatat(target->folder, path + strlen("/proc/self/"), &theirs, 0) != 0 ||
      ours.st_ino == theirs.st_ino;
}

// A server that sets its title leaves empty words at the end.
static void read_command(const Target* target, Process* process)
{
   SizeT length = 0;
   HChar* words = proc_read(target->folder, "cmdline", &length);
   while (length > 0 && (words[length - 1] == '\0' || words[length - 1] == ' '))
      words[--length] = '\0';
   for (SizeT at = 0; at < length; at += strlen(words + at) + 1)
      vector_push(&process->command, words + at);
}

ULong target_describe(const Target* target, Process* process)
{
   HChar* first_thread = target_read_thread_file(target, target->pid, "stat");
   HChar* live_thread = proc_read(target->folder, "stat", NULL);
   HChar* machine = proc_read(AT_FDCWD, "/proc/stat", NULL);
   ULong tick_us = 1000000 / sysconf(_SC_CLK_TCK);
   ULong since_boot_us = stat_field(first_thread, STAT_START_TIME) * tick_us;
   ULong started_us = proc_number_field(machine, "btime") * 1000000 + since_boot_us;
   // The start time outlasts an exec, but the stack moves. So a new program gets a new id.
   ULong program_mark = stat_field(live_thread, STAT_START_OF_STACK) / 16 % tick_us;
   text_format(process->id, sizeof process->id, "%d-%llx", target->pid, started_us + program_mark);
   process->pid = target->pid;
   process->parent_pid = (Int)stat_field(first_thread, STAT_PARENT);
   process->started_ms = started_us / 1000;
   host_free(first_thread);
   host_free(live_thread);
   host_free(machine);

   struct utsname system;
   uname(&system);
   process->host = text_copy(system.nodename);
   HChar directory[PATH_MAX] = "";
   if (readlinkat(target->folder, "cwd", directory, sizeof directory - 1) > 0)
      process->directory = text_copy(directory);
   read_command(target, process);
   return (read_clock_us(CLOCK_BOOTTIME) - since_boot_us) / 1000;
}
