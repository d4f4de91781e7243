// SPDX-License-Identifier: GPL-2.0-or-later
// Gives each process names of its own for its files.
//
// A name is locked by locking the byte of its folder that the name's hash picks. Such a lock works between
// containers, leaves no file behind, and goes when the process does.

#include "common/files/claims.h"

#include <linux/errno.h>
#include <linux/fcntl.h>

#include "common/files/deputy.h"
#include "common/files/handover.h"
#include "common/files/program.h"
#include "common/files/run_paths.h"
#include "common/system/calls.h"
#include "core/support/text.h"

// When process ids wrap, the kernel goes on from this one.
enum { FIRST_REUSED_PID = 300, SUFFIX_SIZE = 32, MOST_LOCKED_NAMES = 10000 };

typedef struct {
   ULong inode, next;
   UShort size;
   UChar type;
   HChar name[];
} FolderEntry;

HChar* path_append(HChar* path, const HChar* format, ...)
{
   SizeT length = strlen(path);
   path = host_resize(path, length + SUFFIX_SIZE);
   va_list arguments;
   va_start(arguments, format);
   text_format_list(path + length, SUFFIX_SIZE, format, arguments);
   va_end(arguments);
   return path;
}

static HChar* name_of_choice(const HChar* plain, Bool has_pid, UInt choice)
{
   HChar* path = text_copy(plain);
   if (!has_pid && choice > 1) {
      path = path_append(path, ".%d", program_pid());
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
   for (const HChar* at = path_name(path); *at; at++)
      hash = (hash ^ (UChar)*at) * 0x9E3779B97F4A7C15ULL;
   return descriptor_lock_byte(folder, hash >> 2);
}

// A process that was killed may have left checkpoints and no profile.
Bool name_has_files(const HChar* path)
{
   static const HChar* const suffixes[] = {"", ".0001", ".exec1", LIVE_SUFFIX};
   Bool is_found = False;
   for (UInt i = 0; i < COUNT_OF(suffixes) && !is_found; i++) {
      HChar* longer = path_append(text_copy(path), "%s", suffixes[i]);
      is_found = file_kind(longer) != FILE_IS_MISSING;
      host_free(longer);
   }
   return is_found;
}

// Renames NAME, NAME.0001 and so on to NEW-NAME, NEW-NAME.0001 and so on.
static void rename_family(Int folder, const HChar* path, const HChar* new_path)
{
   SizeT length = strlen(path);
   ULong entries[512];
   for (Int size; (size = (Int)SYSTEM_CALL(getdents64, folder, entries, sizeof entries)) > 0;) {
      for (Int at = 0; at < size;) {
         const FolderEntry* entry = (const FolderEntry*)((Addr)entries + at);
         at += entry->size;
         HChar* member = file_beside(path, entry->name);
         if (text_starts_with(member, path) && (!member[length] || member[length] == '.') &&
            run_paths_include(member)) {
            HChar* renamed = path_append(text_copy(new_path), "%s", member + length);
            file_rename(member, renamed);
            host_free(renamed);
         }
         host_free(member);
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
      host_free(path);
      if (is_free)
         return;
   }
}

static Bool takes_over(Int folder, const HChar* plain, Bool has_pid)
{
   if (!has_pid)
      return True;
   // A low pid is never given out twice, so files under it are another container's.
   if (program_pid() >= FIRST_REUSED_PID && name_has_files(plain))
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
      host_free(claim.path);
   }
}

void claim_drop(Claim* claim)
{
   if (!claim->path)
      return;
   host_free(claim->path);
   claim->path = NULL;
   descriptor_close(&claim->folder);
}

static Bool is_replaceable_profile(const HChar* target)
{
   HChar head[32];
   return file_kind(target) == FILE_IS_REGULAR && file_write_access(target) == 0 &&
      descriptor_read_text(AT_FDCWD, target, head, sizeof head) &&
      (strstr(head, "\"memlab\"") || text_starts_with(head, "desc:"));
}

// It is kept under a hidden name until this run has written its own, in case the run is refused.
void claim_hide_earlier_profile(const HChar* path)
{
   Int folder = open_folder_of(path);
   HChar* target = file_follow_links(path, False);
   if (is_replaceable_profile(target) && lock_name(folder, path)) {
      HChar* earlier = file_earlier_name(target);
      // A file that is mounted into a container can only be emptied.
      if (file_do(FILE_RENAME, target, earlier, (DraftName){0}).error == EBUSY)
         SYSTEM_CALL(truncate, target, 0);
      host_free(earlier);
   }
   host_free(target);
   descriptor_close(&folder);
}
