// SPDX-License-Identifier: GPL-2.0-or-later
// The one way to write a file: buffered, and under its final name only once it is whole.

#include "output/out_file.h"

#include "platform/internals.h"
#include "platform/system.h"

#include "pub_tool_libcfile.h"
#include "pub_tool_libcproc.h"

enum { MAX_LINKS = 40, PATH_CAPACITY = 4096, BROKEN_PIPE = 32 };

static HChar* copy(const HChar* text)
{
   return VG_(strdup)("memlab.path", text);
}

static HChar* in_directory_of(const HChar* path, const HChar* name)
{
   const HChar* slash = VG_(strrchr)(path, '/');
   SizeT length = name[0] == '/' || !slash ? 0 : slash + 1 - path;
   HChar* result = VG_(malloc)("memlab.path", length + VG_(strlen)(name) + 1);
   VG_(memcpy)(result, path, length);
   VG_(strcpy)(result + length, name);
   return result;
}

// Such as /dev/stdout, which may lead to a regular file that others are writing too.
static Bool names_a_descriptor(const HChar* path)
{
   return VG_(strncmp)(path, "/proc/", 6) == 0 || VG_(strncmp)(path, "/dev/fd/", 8) == 0;
}

// Renaming must replace the file that a link points to, and not the link.
static HChar* follow_links(const HChar* path)
{
   HChar* target = copy(path);
   HChar link[PATH_CAPACITY];
   for (UInt i = 0; i < MAX_LINKS && !names_a_descriptor(target); i++) {
      SSizeT length = VG_(readlink)(target, link, sizeof link - 1);
      if (length <= 0)
         break;
      link[length] = '\0';
      HChar* next = in_directory_of(target, link);
      VG_(free)(target);
      target = next;
   }
   return target;
}

static Bool is_written_in_place(const HChar* target)
{
   struct vg_stat status;
   return names_a_descriptor(target) ||
      (!sr_isError(VG_(stat)(target, &status)) && !VKI_S_ISREG(status.mode));
}

Bool out_is_stream(const HChar* path)
{
   HChar* target = follow_links(path);
   Bool is_stream = is_written_in_place(target);
   VG_(free)(target);
   return is_stream;
}

UWord out_open_descriptor(OutFile* file, const HChar* path, Int flags)
{
   SysRes opened = VG_(open)(path, VKI_O_WRONLY | SYSTEM_LARGE_FILE | flags, VKI_S_IRUSR | VKI_S_IWUSR);
   file->fd = (Int)sr_Res(opened);
   return sr_Err(opened);
}

// Gives 0 or an errno.
static UWord open_temporary(OutFile* file)
{
   static UInt n_made;
   HChar name[64];
   UWord error = VKI_EEXIST;
   for (UInt i = 0; i < 100 && error == VKI_EEXIST; i++) {
      VG_(snprintf)(name, sizeof name, ".memlab-%d-%u.tmp", VG_(getpid)(), n_made++);
      VG_(free)(file->temporary);
      file->temporary = in_directory_of(file->target, name);
      error = out_open_descriptor(file, file->temporary, VKI_O_CREAT | VKI_O_EXCL);
   }
   return error;
}

static OutFile* new_file(const HChar* path)
{
   OutFile* file = VG_(malloc)("memlab.out_file", sizeof(OutFile));
   file->n_buffered = file->error = 0;
   file->path = copy(path);
   file->target = follow_links(path);
   file->temporary = NULL;
   return file;
}

static void delete_file(OutFile* file)
{
   VG_(free)(file->path);
   VG_(free)(file->target);
   VG_(free)(file->temporary);
   VG_(free)(file);
}

// Opening a pipe to try it would wake its reader, so that is only asked about.
UWord out_try_path(const HChar* path)
{
   OutFile* file = new_file(path);
   struct vg_stat status;
   UWord error = sr_Err(VG_(stat)(file->target, &status));
   if (!error && VKI_S_ISDIR(status.mode)) {
      error = VKI_EISDIR;
   } else if (is_written_in_place(file->target)) {
      error = system_write_access(file->target);
   } else if (!error || error == VKI_ENOENT) {
      error = error ? 0 : system_write_access(file->target);
      error = error ? error : open_temporary(file);
      if (!error) {
         VG_(close)(file->fd);
         VG_(unlink)(file->temporary);
      }
   }
   delete_file(file);
   return error;
}

void out_report_failure(const OutFile* file)
{
   VG_(umsg)("Warning: cannot write '%s': %s\n", file->path, system_error_text(file->error));
}

OutFile* out_open_path(const HChar* path)
{
   OutFile* file = new_file(path);
   file->error = is_written_in_place(file->target) ? out_open_descriptor(file, file->target, VKI_O_APPEND)
                                                   : open_temporary(file);
   if (!file->error)
      return file;
   out_report_failure(file);
   delete_file(file);
   return NULL;
}

void out_flush(OutFile* file)
{
   for (UInt done = 0; done < file->n_buffered && !file->error;) {
      Int written = VG_(write)(file->fd, file->buffer + done, (Int)(file->n_buffered - done));
      if (written > 0)
         done += written;
      else if (written != -VKI_EINTR)
         file->error = written ? -written : VKI_EIO;
      // The kernel sends a signal with these errors, and the program must not die of our file.
      if (written == -BROKEN_PIPE || written == -VKI_EFBIG)
         system_drop_pending_signal(written == -BROKEN_PIPE ? VKI_SIGPIPE : VKI_SIGXFSZ);
   }
   file->n_buffered = 0;
}

HChar* out_close(OutFile* file)
{
   out_flush(file);
   // A network file system may report a full disk only now.
   UWord error = system_close(file->fd);
   file->error = file->error ? file->error : error;
   if (file->temporary && !file->error)
      file->error = system_rename(file->temporary, file->target);
   if (file->temporary && file->error)
      VG_(unlink)(file->temporary);
   if (file->error)
      out_report_failure(file);
   HChar* path = file->error ? NULL : copy(file->path);
   delete_file(file);
   return path;
}

void out_rename(const HChar* path, const HChar* new_path)
{
   HChar* target = follow_links(path);
   system_rename(target, new_path);
   VG_(free)(target);
}

void out_text(OutFile* file, const HChar* text)
{
   while (*text)
      out_char(file, *text++);
}

void out_number(OutFile* file, ULong number)
{
   HChar digits[20];
   UInt count = 0;
   do
      digits[count++] = (HChar)('0' + number % 10);
   while ((number /= 10) > 0);
   while (count > 0)
      out_char(file, digits[--count]);
}

static void put_character(HChar character, void* file)
{
   out_char(file, character);
}

void out_printf(OutFile* file, const HChar* format, ...)
{
   va_list arguments;
   va_start(arguments, format);
   VG_(vcbprintf)(put_character, file, format, arguments);
   va_end(arguments);
}
