// SPDX-License-Identifier: GPL-2.0-or-later
// The few things that memlab does to a file system.

#include "files/operations.h"

#include "platform/kernel.h"
#include "platform/system.h"

#include "pub_tool_libcfile.h"
#include "pub_tool_libcproc.h"

enum { MAX_LINKS = 40, FOR_WRITING = VKI_O_WRONLY | SYSTEM_LARGE_FILE };

HChar* file_beside(const HChar* path, const HChar* name)
{
   const HChar* slash = VG_(strrchr)(path, '/');
   SizeT length = name[0] == '/' || !slash ? 0 : slash + 1 - path;
   HChar* result = VG_(malloc)("memlab.path", length + VG_(strlen)(name) + 1);
   VG_(memcpy)(result, path, length);
   VG_(strcpy)(result + length, name);
   return result;
}

HChar* file_earlier_name(const HChar* target)
{
   HChar name[PATH_CAPACITY];
   VG_(snprintf)(name, sizeof name, ".memlab-earlier-%s", VG_(basename)(target));
   return file_beside(target, name);
}

Bool file_names_a_descriptor(const HChar* target)
{
   return VG_STREQN(6, target, "/proc/") || VG_STREQN(8, target, "/dev/fd/");
}

static Word open_path(const HChar* path, Int flags)
{
   return KERNEL(openat, VKI_AT_FDCWD, path, flags, VKI_S_IRUSR | VKI_S_IWUSR);
}

// Through one descriptor, so that the link cannot be swapped between the look at its owner and the reading.
static Bool read_link(const HChar* path, Bool only_own, HChar* text)
{
   Int fd = (Int)open_path(path, OPEN_PATH_ONLY | OPEN_NO_LINK);
   struct vg_stat status;
   Bool is_wanted = fd >= 0 &&
      VG_(fstat)(fd, &status) == 0 && VKI_S_ISLNK(status.mode) &&
         (!only_own || status.uid == (UInt)VG_(geteuid)());
   Word length = is_wanted ? KERNEL(readlinkat, fd, "", text, PATH_CAPACITY - 1) : 0;
   descriptor_close(&fd);
   text[MAX_OF(length, 0)] = '\0';
   return length > 0;
}

// Renaming must replace the file that a link points to, and not the link.
HChar* file_follow_links(const HChar* path, Bool only_own)
{
   HChar* target = VG_(strdup)("memlab.path", path);
   HChar link[PATH_CAPACITY];
   for (UInt i = 0; i < MAX_LINKS && !file_names_a_descriptor(target) && read_link(target, only_own, link);
        i++) {
      HChar* next = file_beside(target, link);
      VG_(free)(target);
      target = next;
   }
   return target;
}

static FileKind kind_of(const HChar* target)
{
   struct vg_stat status;
   if (file_names_a_descriptor(target))
      return FILE_IS_STREAM;
   if (sr_isError(VG_(stat)(target, &status)))
      return FILE_IS_MISSING;
   return VKI_S_ISREG(status.mode) ? FILE_IS_REGULAR : FILE_IS_STREAM;
}

static Word open_in_place(const HChar* target, Int flags)
{
   Int link_flag = file_names_a_descriptor(target) ? 0 : OPEN_NO_LINK;
   return open_path(target, FOR_WRITING | VKI_O_APPEND | link_flag | flags);
}

static Word copy_into(const HChar* target, const HChar* draft)
{
   Int from = (Int)open_path(draft, VKI_O_RDONLY | SYSTEM_LARGE_FILE | OPEN_NO_LINK);
   Int to = from < 0 ? from : (Int)open_path(target, FOR_WRITING | VKI_O_TRUNC | OPEN_NO_LINK);
   Word result = to < 0 ? to : 1;
   while (result > 0)
      result = KERNEL(sendfile, to, from, NULL, 1 << 30);
   descriptor_close(&from);
   descriptor_close(&to);
   return result;
}

static Word finish(const HChar* draft, const HChar* target)
{
   Word result = KERNEL(renameat, VKI_AT_FDCWD, draft, VKI_AT_FDCWD, target);
   // A file that is mounted into a container cannot be replaced.
   if (result == -VKI_EBUSY)
      result = copy_into(target, draft);
   VG_(unlink)(draft);
   HChar* earlier = file_earlier_name(target);
   if (result == 0)
      VG_(unlink)(earlier);
   VG_(free)(earlier);
   return result;
}

// Gives the result of a system call.
static Word act(const FileOperation* operation, const HChar* target, const HChar* draft, FileKind kind)
{
   switch (operation->action) {
   case FILE_BEGIN:
      return kind == FILE_IS_STREAM ? open_in_place(target, 0)
                                    : open_path(draft, FOR_WRITING | VKI_O_CREAT | VKI_O_EXCL);
   case FILE_FINISH:
      return finish(draft, target);
   case FILE_ABANDON:
      return KERNEL(unlinkat, VKI_AT_FDCWD, draft);
   case FILE_BEGIN_GROWING:
      return open_in_place(target, kind == FILE_IS_STREAM ? 0 : VKI_O_CREAT | VKI_O_TRUNC);
   case FILE_REMOVE:
      return KERNEL(unlinkat, VKI_AT_FDCWD, target);
   case FILE_RENAME:
      return KERNEL(renameat, VKI_AT_FDCWD, target, VKI_AT_FDCWD, operation->new_path);
   case FILE_OPEN_FOLDER:
      return open_path(VG_(dirname)(operation->path), VKI_O_RDONLY);
   default:
      return 0;
   }
}

FileOutcome file_perform(const FileOperation* operation, Bool follows_only_own_links)
{
   HChar name[64];
   VG_(snprintf)(name, sizeof name, ".memlab-%u-%u.tmp", operation->draft.pid, operation->draft.serial);
   HChar* target = file_follow_links(operation->path, follows_only_own_links);
   HChar* draft = file_beside(target, name);
   FileKind kind = kind_of(target);
   Word result = act(operation, target, draft, kind);
   VG_(free)(target);
   VG_(free)(draft);
   UInt action = operation->action;
   Bool opens = action == FILE_BEGIN || action == FILE_BEGIN_GROWING || action == FILE_OPEN_FOLDER;
   return (FileOutcome){result < 0 ? -result : 0, kind, opens && result >= 0 ? (Int)result : NO_DESCRIPTOR};
}
