// SPDX-License-Identifier: GPL-2.0-or-later
// Gives each process names of its own for its files.
//
// A name is locked by locking the byte of its folder that the name's hash picks. Such a lock works between
// containers, leaves no file behind, and goes when the process does.

#include "files/claims.h"

#include "files/deputy.h"
#include "files/handover.h"
#include "files/run_paths.h"
#include "platform/kernel.h"
#include "platform/system.h"

#include "pub_tool_libcfile.h"
#include "pub_tool_libcproc.h"

// When process ids wrap, the kernel goes on from this one.
enum { FIRST_REUSED_PID = 300, SUFFIX_SIZE = 32, MOST_LOCKED_NAMES = 10000 };

HChar* path_append(HChar* path, const HChar* format, ...)
{
   SizeT length = VG_(strlen)(path);
   path = VG_(realloc)("memlab.path", path, length + SUFFIX_SIZE);
   va_list arguments;
   va_start(arguments, format);
   VG_(vsnprintf)(path + length, SUFFIX_SIZE, format, arguments);
   va_end(arguments);
   return path;
}

static HChar* name_of_choice(const HChar* plain, Bool has_pid, UInt choice)
{
   HChar* path = VG_(strdup)("memlab.path", plain);
   if (!has_pid && choice > 1) {
      path = path_append(path, ".%d", VG_(getpid)());
      choice--;
   }
   return choice > 1 ? path_append(path, "-%u", choice) : path;
}

static Int open_folder_of(const HChar* path)
{
   return file_do(FILE_OPEN_FOLDER, path, NULL, (DraftName){0}).fd;
}

static Bool lock_name(Int folder, const HChar* path)
{
   ULong hash = 0;
   for (const HChar* at = VG_(basename)(path); *at; at++)
      hash = (hash ^ (UChar)*at) * 0x9E3779B97F4A7C15ULL;
   return descriptor_lock_byte(folder, hash >> 2);
}

// A process that was killed may have left checkpoints and no profile.
Bool name_has_files(const HChar* path)
{
   static const HChar* const suffixes[] = {"", ".0001", ".exec1"};
   Bool is_found = False;
   for (UInt i = 0; i < COUNT_OF(suffixes) && !is_found; i++) {
      HChar* longer = path_append(VG_(strdup)("memlab.path", path), "%s", suffixes[i]);
      is_found = file_kind(longer) != FILE_IS_MISSING;
      VG_(free)(longer);
   }
   return is_found;
}

// Renames NAME, NAME.0001 and so on to NEW-NAME, NEW-NAME.0001 and so on.
static void rename_family(Int folder, const HChar* path, const HChar* new_path)
{
   SizeT length = VG_(strlen)(path);
   ULong entries[512];
   for (Int size; (size = VG_(getdents64)(folder, (struct vki_dirent64*)entries, sizeof entries)) > 0;) {
      for (Int at = 0; at < size;) {
         const struct vki_dirent64* entry = (const struct vki_dirent64*)((Addr)entries + at);
         at += entry->d_reclen;
         HChar* member = file_beside(path, entry->d_name);
         if (VG_STREQN(length, member, path) && (!member[length] || member[length] == '.') &&
            run_paths_include(member)) {
            HChar* renamed = path_append(VG_(strdup)("memlab.path", new_path), "%s", member + length);
            file_rename(member, renamed);
            VG_(free)(renamed);
         }
         VG_(free)(member);
      }
   }
}

// Scripts look for this run's files under its pid, so those of an earlier process with that pid give way.
static void move_earlier_files(Int folder, const HChar* plain)
{
   for (UInt choice = 2; choice < MOST_LOCKED_NAMES; choice++) {
      HChar* path = name_of_choice(plain, True, choice);
      Bool is_free = lock_name(folder, path) && !name_has_files(path);
      if (is_free)
         rename_family(folder, plain, path);
      VG_(free)(path);
      if (is_free)
         return;
   }
}

static Bool takes_over(Int folder, const HChar* plain, Bool has_pid)
{
   if (!has_pid)
      return True;
   // A low pid is never given out twice, so files under it are another container's.
   if (VG_(getpid)() >= FIRST_REUSED_PID && name_has_files(plain))
      move_earlier_files(folder, plain);
   return !name_has_files(plain);
}

Claim claim_name(const HChar* plain, Bool has_pid, UInt* choice)
{
   Claim claim = {NULL, descriptor_hide(open_folder_of(plain))};
   UInt before_exec = *choice;
   *choice = before_exec ? before_exec : handover.is_child && !has_pid ? 2 : 1;
   for (UInt n_locked = 0;; ++*choice) {
      claim.path = name_of_choice(plain, has_pid, *choice);
      // Somebody may have locked all of the folder.
      if (lock_name(claim.folder, claim.path) || ++n_locked > MOST_LOCKED_NAMES) {
         Bool is_first = *choice == 1 && !handover.is_child;
         if (*choice == before_exec ||
            (is_first ? takes_over(claim.folder, plain, has_pid) : !name_has_files(claim.path)))
            return claim;
      }
      VG_(free)(claim.path);
   }
}

void claim_drop(Claim* claim)
{
   if (!claim->path)
      return;
   VG_(free)(claim->path);
   claim->path = NULL;
   descriptor_close(&claim->folder);
}

static Bool is_replaceable_profile(const HChar* target)
{
   HChar head[32];
   return file_kind(target) == FILE_IS_REGULAR && system_write_access(target) == 0 &&
      system_read_text(target, head, sizeof head) &&
      (VG_(strstr)(head, "\"memlab\"") || VG_STREQN(5, head, "desc:"));
}

// It is kept under a hidden name until this run has written its own, in case the run is refused.
void claim_hide_earlier_profile(const HChar* path)
{
   Int folder = open_folder_of(path);
   HChar* target = file_follow_links(path, False);
   if (is_replaceable_profile(target) && lock_name(folder, path)) {
      HChar* earlier = file_earlier_name(target);
      // A file that is mounted into a container can only be emptied.
      if (file_do(FILE_RENAME, target, earlier, (DraftName){0}).error == VKI_EBUSY)
         KERNEL(truncate, target, 0);
      VG_(free)(earlier);
   }
   VG_(free)(target);
   descriptor_close(&folder);
}
