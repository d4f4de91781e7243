// SPDX-License-Identifier: GPL-2.0-or-later
// The event log's file.

#include "eventlog/log_file.h"

#include "platform/internals.h"

#include "pub_tool_libcfile.h"
#include "pub_tool_libcproc.h"
#include "pub_tool_options.h"
#include "pub_tool_vkiscnums.h"

enum { LOCK_ALONE_WITHOUT_WAITING = 2 | 4 };

// Gives 0 or an errno: EAGAIN if another process is logging there.
static UWord open_path(OutFile* file)
{
   UWord error = out_open_descriptor(file, file->path, VKI_O_CREAT | VKI_O_APPEND);
   if (error)
      return error;
   file->fd = VG_(safe_fd)(file->fd);
   if (out_is_stream(file->path))
      return 0;
   error = sr_Err(VG_(do_syscall)(__NR_flock, file->fd, LOCK_ALONE_WITHOUT_WAITING, 0, 0, 0, 0, 0, 0));
   // Some file systems have no locks.
   if (error != VKI_EAGAIN)
      error = sr_Err(VG_(do_syscall)(__NR_ftruncate, file->fd, 0, 0, 0, 0, 0, 0, 0));
   if (error)
      VG_(close)(file->fd);
   return error;
}

static void add_pid_to_path(OutFile* file)
{
   SizeT length = VG_(strlen)(file->path);
   file->path = VG_(realloc)("memlab.path", file->path, length + sizeof ".4294967295");
   VG_(sprintf)(file->path + length, ".%d", VG_(getpid)());
}

OutFile* log_file_open(const OutputOption* output, const OutFile* parents)
{
   // The lines of two processes in one stream could not be told apart.
   if (parents && out_is_stream(parents->path))
      return NULL;
   OutFile* file = VG_(calloc)("memlab.event_log", 1, sizeof(OutFile));
   file->path = VG_(expand_file_name)(output->option, output->pattern);
   // An ancestor that has exited holds no lock, but its log must stay.
   Bool is_taken = parents && !out_name_uses(output, 'p') && !out_name_uses(output, 'n');
   file->error = is_taken ? VKI_EAGAIN : open_path(file);
   if (file->error == VKI_EAGAIN) {
      add_pid_to_path(file);
      file->error = open_path(file);
   }
   if (!file->error)
      return file;
   out_report_failure(file);
   VG_(free)(file->path);
   VG_(free)(file);
   return NULL;
}

Bool log_file_flush(OutFile* file)
{
   out_flush(file);
   if (!file->error)
      return True;
   if (file->fd >= 0) {
      out_report_failure(file);
      VG_(close)(file->fd);
      file->fd = -1;
   }
   return False;
}
