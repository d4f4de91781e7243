// SPDX-License-Identifier: GPL-2.0-or-later
// Reads from /proc the pointers that a program has left with the kernel.

#include "image/examiner/kernel_held.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>

#include "common/system/calls.h"
#include "common/system/descriptors.h"
#include "image/sources/proc_files.h"

#define AIO_MAPPING "/[aio]"
#define AIO_CONTEXT "aio context"
#define BUSY_RING "busy io_uring"
#define IDLE_RING "idle io_uring"
#define UNREAD_NOTICE "unread notice"

enum { FIRST_REAL_TIME_SIGNAL = 34 };

typedef struct {
   HChar text[288];
} Path;

typedef void (*NumberVisitor)(Int folder, UInt number, void* context);

static Path numbered(const HChar* before, UInt number, const HChar* after)
{
   Path path;
   text_format(path.text, sizeof path.text, "%s%u%s", before, number, after);
   return path;
}

static Path link_target(Int folder, Path link)
{
   Path target = {""};
   SYSTEM_CALL(readlinkat, folder, link.text, target.text, sizeof target.text - 1);
   return target;
}

static void visit_numbered_entries(Int parent, const HChar* path, NumberVisitor visit, void* context)
{
   Int folder = (Int)descriptor_open(parent, path, O_RDONLY | O_DIRECTORY);
   _Alignas(struct dirent64) HChar entries[4096] = "";
   for (long size; folder >= 0 && (size = SYSTEM_CALL(getdents64, folder, entries, sizeof entries)) > 0;) {
      for (long at = 0; at < size; at += ((const struct dirent64*)(entries + at))->d_reclen) {
         const HChar* name = ((const struct dirent64*)(entries + at))->d_name;
         if (is_digit(name[0]))
            visit(folder, (UInt)proc_number(&name, 10), context);
      }
   }
   descriptor_close(&folder);
}

// A queue has a name such as "/jobs", and yet lies outside the root's file system. Files with longer paths
// are not touched, since their file system may be slow or stuck.
static Bool is_message_queue(Int folder, UInt number, const HChar* target)
{
   if (target[0] != '/' || strchr(target + 1, '/') || text_starts_with(target, "/memfd:"))
      return False;
   FileStatus file = file_status(folder, numbered("../fd/", number, "").text);
   return file.type == S_IFREG && file.device != file_status(folder, "../root").device;
}

static void note_descriptor(Int folder, UInt number, void* epolls)
{
   Path target = link_target(folder, numbered("../fd/", number, ""));
   Bool is_queue = is_message_queue(folder, number, target.text);
   if (is_queue || text_equals(target.text, "anon_inode:[eventpoll]") ||
      text_equals(target.text, "anon_inode:[io_uring]"))
      vector_push((Epolls*)epolls, (Keeping){is_queue ? KEPT_BY_QUEUE : KEPT_BY_POLLER, number});
}

Epolls kernel_held_find_epolls(const HChar* descriptors)
{
   Epolls epolls = {0};
   visit_numbered_entries(AT_FDCWD, descriptors, note_descriptor, &epolls);
   // A snapshot may lack the context's mapping, since some kernels keep it from forks.
   Path path;
   text_format(path.text, sizeof path.text, "%s/../maps", descriptors);
   HChar* maps = proc_read(AT_FDCWD, path.text, NULL);
   if (maps && strstr(maps, " " AIO_MAPPING))
      vector_push(&epolls, (Keeping){KEPT_BY_AIO});
   host_free(maps);
   return epolls;
}

// Each line that starts with `key` has a value in hexadecimal after `mark`.
static void read_values(
   HeldPointers* held, const HChar* text, const HChar* key, const HChar* mark, const HChar* what)
{
   for (const HChar* at = text; at && (at = proc_field(at, key)) && (at = strstr(at, mark));) {
      for (at += strlen(mark); *at == ' ';)
         at++;
      UWord value = (UWord)proc_number(&at, 16);
      vector_push(held, (HeldPointer){what, value});
   }
}

// Most requests get one completion, at their end. One that gets many is listed while it polls. Older kernels
// show neither count.
static Bool is_ring_busy(const HChar* text)
{
   return !proc_field(text, "SqHead:") || proc_field(text, "  op=") ||
      proc_number_field(text, "SqHead:") != proc_number_field(text, "CqTail:");
}

static void read_epoll_or_ring(HeldPointers* held, Int folder, UInt number)
{
   HChar* text = proc_read(folder, numbered("", number, "").text, NULL);
   read_values(held, text, "tfd:", "data:", "epoll data");
   if (proc_field(text, "SqThread:"))
      vector_push(held, (HeldPointer){is_ring_busy(text) ? BUSY_RING : IDLE_RING});
   host_free(text);
}

// The process has a pid in each namespace around it.
static Bool has_pid(const HChar* status, ULong pid)
{
   for (const HChar* at = proc_field(status, "NStgid:"); at && is_digit(*at); at += *at == '\t')
      if (proc_number(&at, 10) == pid)
         return True;
   return proc_number_field(status, "Tgid:") == pid;
}

// A process cancels its notice when it closes any descriptor of the queue. We may be that process, so we open
// the queue only if we do not have it already.
static Bool awaits_notice(Int folder, UInt number, const HChar* status)
{
   Path link = numbered("../fd/", number, "");
   Path target = link_target(folder, link);
   if (!is_message_queue(folder, number, target.text))
      return False;
   Bool is_ours =
      text_equals(target.text, link_target(AT_FDCWD, numbered("/proc/self/fd/", number, "")).text);
   Int opened = is_ours ? NO_DESCRIPTOR : proc_open(folder, link.text);
   HChar text[128] = "";
   SYSTEM_CALL(pread64, is_ours ? (Int)number : opened, text, sizeof text - 1);
   descriptor_close(&opened);
   const HChar* owner = text_starts_with(text, "QSIZE:") ? strstr(text, "NOTIFY_PID:") : NULL;
   return owner && !strstr(text, "NOTIFY:1") && has_pid(status, proc_number_field(owner, "NOTIFY_PID:"));
}

static ULong signal_bit(ULong signal)
{
   return 1ULL << (signal - 1) % 64;
}

// /proc does not say whether a pending signal has a value. Programs give values to these signals, while the
// rest, such as a blocked SIGPIPE, are often pending for no such reason. A timer's value is known.
static ULong signals_with_unread_values(const HChar* timers)
{
   ULong set =
      signal_bit(SIGUSR1) | signal_bit(SIGUSR2) | signal_bit(SIGIO) | -signal_bit(FIRST_REAL_TIME_SIGNAL);
   for (const HChar* at = timers; (at = proc_field(at, "signal:"));)
      set &= ~signal_bit(proc_number(&at, 10));
   return set;
}

typedef struct {
   HeldPointers* held;
   Bool may_ask_for_lists, may_have_signals;
   ULong pending;
} Threads;

static void read_thread(Int folder, UInt tid, void* context)
{
   Threads* threads = context;
   UWord head = 0;
   SizeT size;
   if (threads->may_ask_for_lists)
      SYSTEM_CALL(get_robust_list, tid, &head, &size);
   vector_push(threads->held, (HeldPointer){"robust lists", head});
   HChar* status =
      threads->may_have_signals ? proc_read(folder, numbered("", tid, "/status").text, NULL) : NULL;
   threads->pending |= proc_signal_set(status, "SigPnd:");
   host_free(status);
}

// A seccomp filter may kill for a call as rare as get_robust_list.
static Bool may_have_filter(void)
{
   HChar* status = proc_read(AT_FDCWD, "/proc/thread-self/status", NULL);
   Bool may_have = !status || proc_number_field(status, "Seccomp:") != 0;
   host_free(status);
   return may_have;
}

void kernel_held_read(HeldPointers* held, const HChar* descriptors, const Epolls* epolls)
{
   Int folder = (Int)descriptor_open(AT_FDCWD, descriptors, O_RDONLY | O_DIRECTORY);
   if (folder < 0)
      return;
   HChar* status = proc_read(folder, "../status", NULL);
   HChar* timers = proc_read(folder, "../timers", NULL);
   vector_for_each (keeping, epolls) {
      if (keeping->kind == KEPT_BY_POLLER)
         read_epoll_or_ring(held, folder, keeping->descriptor);
      else if (keeping->kind == KEPT_BY_AIO)
         vector_push(held, (HeldPointer){AIO_CONTEXT});
      else if (awaits_notice(folder, keeping->descriptor, status))
         vector_push(held, (HeldPointer){UNREAD_NOTICE});
   }
   read_values(held, timers, "signal:", "/", "values of timers");

   // SigQ counts the signals that are queued for all processes of the user.
   Threads threads = {held, !may_have_filter(), proc_number_field(status, "SigQ:") > 0,
      proc_signal_set(status, "ShdPnd:") | proc_signal_set(status, "SigPnd:")};
   visit_numbered_entries(folder, "../task", read_thread, &threads);
   if (threads.pending & signals_with_unread_values(timers))
      vector_push(held, (HeldPointer){UNREAD_SIGNALS});
   host_free(timers);
   host_free(status);
   descriptor_close(&folder);
}

static Bool has_entry(const HeldPointers* held, const HChar* what)
{
   vector_for_each (pointer, held)
      if (!pointer->value && text_equals(pointer->what, what))
         return True;
   return False;
}

static Bool has_mapping(const Image* image, const HChar* name)
{
   vector_for_each (region, &image->regions)
      if (region->path && text_starts_with(region->path, name))
         return True;
   return False;
}

// Nothing outside the kernel tells whether an aio context has requests under way. The same holds for a ring
// whose descriptor was closed, and for any in a core file.
const HChar* kernel_held_gap(const HeldPointers* held, const Image* image)
{
   if (has_entry(held, BUSY_RING))
      return "io_uring has unfinished requests, whose pointers the kernel does not show";
   if (has_mapping(image, "anon_inode:[io_uring]") && !has_entry(held, IDLE_RING))
      return "io_uring may have unfinished requests, whose pointers the kernel does not show";
   if (has_entry(held, AIO_CONTEXT) || has_mapping(image, AIO_MAPPING))
      return "an aio context may have unfinished requests, whose pointers the kernel does not show";
   if (has_entry(held, UNREAD_NOTICE))
      return "the program awaits a message queue's notice, whose value the kernel does not show";
   if (has_entry(held, UNREAD_SIGNALS))
      return "a pending signal may have a value, which the kernel does not show";
   return NULL;
}
