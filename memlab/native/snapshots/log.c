// SPDX-License-Identifier: GPL-2.0-or-later
// Where the log goes.

#include "native/snapshots/log.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include "common/files/handover.h"
#include "common/files/out_name.h"
#include "common/system/calls.h"
#include "image/runtime/command_line.h"
#include "image/runtime/runtime.h"
#include "native/snapshots/identity.h"

LogDescriptors log_descriptors = {NO_DESCRIPTOR, NO_DESCRIPTOR};

static FileStatus first; // of the log at the start
static Bool needs_own_file, is_silent, was_without_pipe;

static Bool is_the_log(FileStatus status)
{
   return !status.error && status.device == first.device && status.inode == first.inode;
}

static void open_own_file(void)
{
   needs_own_file = False;
   const HChar* path = out_path(&native_options.log_file);
   OutFile* file = path ? out_open_growing(path) : NULL;
   if (!file)
      return;
   descriptor_close(&log_descriptors.fd);
   log_descriptors.fd = file->fd;
   host_free(file->path);
   host_free(file);
}

static Int reopen(Int fd, Int flags)
{
   HChar path[32];
   text_format(path, sizeof path, "self/fd/%d", fd);
   return (Int)descriptor_open(identity.proc, path, flags);
}

// The program may have made the descriptor non-blocking.
static void write_patiently(Int fd, const HChar* text, SizeT length)
{
   struct pollfd room = {fd, POLLOUT};
   UWord patience[] = {10, 0};
   while (descriptor_write(fd, text, length) == EAGAIN && SYSTEM_CALL(ppoll, &room, 1, patience) != 0)
      continue;
}

static void write_log(const HChar* text, SizeT length)
{
   if (is_silent)
      return;
   if (needs_own_file)
      open_own_file();
   if (log_descriptors.fd >= 0) {
      write_patiently(log_descriptors.fd, text, length);
   } else if (log_descriptors.pipe_name >= 0) {
      Int fd = reopen(log_descriptors.pipe_name, O_WRONLY | O_NONBLOCK);
      write_patiently(fd, text, length);
      descriptor_close(&fd);
   } else if (is_the_log(file_status((Int)native_options.log_fd, ""))) {
      write_patiently((Int)native_options.log_fd, text, length);
   }
}

static Bool has_file_for_each_process(void)
{
   return native_options.log_file.pattern && out_name_uses(&native_options.log_file, 'p');
}

void log_start(void)
{
   Bool is_handed_on = log_descriptors.fd >= 0 || log_descriptors.pipe_name >= 0;
   if (native_options.log_file.pattern) {
      out_check(&native_options.log_file);
      needs_own_file = !is_handed_on || (handover.is_child && has_file_for_each_process());
   } else if (!is_handed_on) {
      Int given = handover.is_after_exec ? 2 : (Int)native_options.log_fd;
      log_descriptors.fd = descriptor_hide(descriptor_control(given, F_DUPFD_CLOEXEC, 0));
      if (log_descriptors.fd < 0 && given != 2)
         option_refuse("--log-fd", "descriptor %d is not open", given);
   }
   if (needs_own_file && !handover.is_child)
      open_own_file();
   first = file_status(log_descriptors.fd, "");
   runtime.write_log = write_log;
}

void log_in_forked_child(void)
{
   needs_own_file = has_file_for_each_process();
   is_silent |= native_options.child_silent_after_fork;
   was_without_pipe = False;
}

void log_silence(void)
{
   is_silent = True;
   runtime.write_log = write_log;
}

Bool log_holds_pipe(void)
{
   return log_descriptors.fd >= 0 && first.type == S_IFIFO && !native_options.log_file.pattern &&
      native_options.log_fd <= 2;
}

void log_watch_pipe(Int program_folder)
{
   HChar path[32];
   text_format(path, sizeof path, "fd/%u", native_options.log_fd);
   FileStatus theirs = file_status(program_folder, path);
   // Once the main thread has left, its folder shows neither descriptors nor a root.
   Bool is_known = (!theirs.error || theirs.error == ENOENT) && !file_status(program_folder, "root").error;
   Bool is_without = is_known && !is_the_log(theirs);
   if (is_without && was_without_pipe) {
      log_descriptors.pipe_name = reopen(log_descriptors.fd, O_PATH);
      descriptor_close(&log_descriptors.fd);
   }
   was_without_pipe = is_without;
}
