// SPDX-License-Identifier: GPL-2.0-or-later
// The few things that memlab does to a file system.

#include "common/files/operations.h"

#include <linux/errno.h>
#include <linux/fcntl.h>
#include <linux/stat.h>

#include "common/system/calls.h"
#include "core/support/text.h"

enum { MAX_LINKS = 40, MAY_WRITE = 2 };

const HChar* path_name(const HChar* path)
{
   const HChar* slash = strrchr(path, '/');
   return slash ? slash + 1 : path;
}

UInt file_write_access(const HChar* path)
{
   return -SYSTEM_CALL(faccessat, AT_FDCWD, path, MAY_WRITE);
}

HChar* file_beside(const HChar* path, const HChar* name)
{
   SizeT length = name[0] == '/' ? 0 : path_name(path) - path;
   HChar* result = host_alloc(length + strlen(name) + 1);
   memcpy(result, path, length);
   memcpy(result + length, name, strlen(name) + 1);
   return result;
}

HChar* file_earlier_name(const HChar* target)
{
   HChar name[PATH_CAPACITY];
   text_format(name, sizeof name, ".memlab-earlier-%s", path_name(target));
   return file_beside(target, name);
}

Bool file_names_a_descriptor(const HChar* target)
{
   return text_starts_with(target, "/proc/") || text_starts_with(target, "/dev/fd/");
}

static long open_path(const HChar* path, Int flags)
{
   return descriptor_open(AT_FDCWD, path, flags);
}

// Through one descriptor, so that the link cannot be swapped between the look at its owner and the reading.
static Bool read_link(const HChar* path, Bool only_own, HChar* text)
{
   Int fd = (Int)open_path(path, O_PATH | O_NOFOLLOW);
   FileStatus status = file_status(fd, "");
   Bool is_wanted = status.type == S_IFLNK && (!only_own || status.owner == kernel_effective_user());
   long length = is_wanted ? SYSTEM_CALL(readlinkat, fd, "", text, PATH_CAPACITY - 1) : 0;
   descriptor_close(&fd);
   text[MAX_OF(length, 0)] = '\0';
   return length > 0;
}

// Renaming must replace the file that a link points to, and not the link.
HChar* file_follow_links(const HChar* path, Bool only_own)
{
   HChar* target = text_copy(path);
   HChar link[PATH_CAPACITY];
   for (UInt i = 0; i < MAX_LINKS && !file_names_a_descriptor(target) && read_link(target, only_own, link);
        i++) {
      HChar* next = file_beside(target, link);
      host_free(target);
      target = next;
   }
   return target;
}

static FileKind kind_of(const HChar* target)
{
   if (file_names_a_descriptor(target))
      return FILE_IS_STREAM;
   FileStatus status = file_status(AT_FDCWD, target);
   if (status.error)
      return FILE_IS_MISSING;
   return status.type == S_IFREG ? FILE_IS_REGULAR : FILE_IS_STREAM;
}

static long open_in_place(const HChar* target, Int flags)
{
   Int link_flag = file_names_a_descriptor(target) ? 0 : O_NOFOLLOW;
   return open_path(target, O_WRONLY | O_APPEND | link_flag | flags);
}

static long copy_into(const HChar* target, const HChar* draft)
{
   Int from = (Int)open_path(draft, O_RDONLY | O_NOFOLLOW);
   Int to = from < 0 ? from : (Int)open_path(target, O_WRONLY | O_TRUNC | O_NOFOLLOW);
   long result = to < 0 ? to : 1;
   while (result > 0)
      result = SYSTEM_CALL(sendfile, to, from, NULL, 1 << 30);
   descriptor_close(&from);
   descriptor_close(&to);
   return result;
}

static long finish(const HChar* draft, const HChar* target)
{
   long result = SYSTEM_CALL(renameat, AT_FDCWD, draft, AT_FDCWD, target);
   // A file that is mounted into a container cannot be replaced.
   if (result == -EBUSY)
      result = copy_into(target, draft);
   SYSTEM_CALL(unlinkat, AT_FDCWD, draft);
   HChar* earlier = file_earlier_name(target);
   if (result == 0)
      SYSTEM_CALL(unlinkat, AT_FDCWD, earlier);
   host_free(earlier);
   return result;
}

static long open_folder_of(const HChar* path)
{
   HChar* folder = file_beside(path, ".");
   long fd = open_path(folder, O_RDONLY);
   host_free(folder);
   return fd;
}

// Gives the result of a system call.
static long act(const FileOperation* operation, const HChar* target, const HChar* draft, FileKind kind)
{
   switch (operation->action) {
   case FILE_BEGIN:
      return kind == FILE_IS_STREAM ? open_in_place(target, 0) : open_path(draft, O_RDWR | O_CREAT | O_EXCL);
   case FILE_FINISH:
      return finish(draft, target);
   case FILE_ABANDON:
      return SYSTEM_CALL(unlinkat, AT_FDCWD, draft);
   case FILE_BEGIN_GROWING:
      return open_in_place(target, kind == FILE_IS_STREAM ? 0 : O_CREAT | O_TRUNC);
   case FILE_REMOVE:
      return SYSTEM_CALL(unlinkat, AT_FDCWD, target);
   case FILE_RENAME:
      return SYSTEM_CALL(renameat, AT_FDCWD, target, AT_FDCWD, operation->new_path);
   case FILE_OPEN_FOLDER:
      return open_folder_of(operation->path);
   default:
      return 0;
   }
}

FileOutcome file_perform(const FileOperation* operation, Bool follows_only_own_links)
{
   HChar name[64];
   text_format(name, sizeof name, ".memlab-%u-%u.tmp", operation->draft.pid, operation->draft.serial);
   HChar* target = file_follow_links(operation->path, follows_only_own_links);
   HChar* draft = file_beside(target, name);
   FileKind kind = kind_of(target);
   long result = act(operation, target, draft, kind);
   host_free(target);
   host_free(draft);
   UInt action = operation->action;
   Bool opens = action == FILE_BEGIN || action == FILE_BEGIN_GROWING || action == FILE_OPEN_FOLDER;
   return (FileOutcome){result < 0 ? -result : 0, kind, opens && result >= 0 ? (Int)result : NO_DESCRIPTOR};
}
