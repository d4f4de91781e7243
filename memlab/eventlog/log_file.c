// SPDX-License-Identifier: GPL-2.0-or-later
// The event log's file.

#include "eventlog/log_file.h"

#include "output/files_written.h"
#include "platform/internals.h"

#include "pub_tool_libcfile.h"
#include "pub_tool_libcproc.h"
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

// Gives 0 or an errno.
static UWord open_under(OutFile* file, const HChar* name, Bool adds_pid)
{
   VG_(free)(file->path);
   file->path = VG_(strdup)("memlab.path", name);
   if (adds_pid)
      file->path = out_name_append(file->path, ".%d", VG_(getpid)());
   if (files_written.event_logs > 0 && !out_is_stream(name))
      file->path = out_name_append(file->path, ".exec%u", files_written.event_logs);
   return open_path(file);
}

static OutFile* open_named(const HChar* name, Bool is_parents)
{
   OutFile* file = VG_(calloc)("memlab.event_log", 1, sizeof(OutFile));
   // An ancestor that has exited holds no lock, but its log must stay.
   file->error = is_parents ? VKI_EAGAIN : open_under(file, name, False);
   if (file->error == VKI_EAGAIN)
      file->error = open_under(file, name, True);
   if (!file->error) {
      files_written.event_logs++;
      return file;
   }
   out_report_failure(file);
   VG_(free)(file->path);
   VG_(free)(file);
   return NULL;
}

OutFile* log_file_open(const OutputOption* output)
{
   HChar* name = out_expand(output);
   // The lines of two processes in one stream could not be told apart.
   Bool is_usable = name && !(files_written.is_child && out_is_stream(name));
   OutFile* file = is_usable ? open_named(name, out_name_is_parents(output)) : NULL;
   VG_(free)(name);
   return file;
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
