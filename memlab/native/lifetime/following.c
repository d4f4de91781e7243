// SPDX-License-Identifier: GPL-2.0-or-later
// Makes the companion give up the rights that the program has given up behind our back.

#include "native/lifetime/following.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <signal.h>
#include <sys/prctl.h>

#include "common/system/calls.h"
#include "common/system/descriptors.h"
#include "image/sources/proc_files.h"
#include "native/lifetime/own_deputy.h"
#include "native/lifetime/real_calls.h"
#include "native/snapshots/identity.h"
#include "native/snapshots/waiting.h"

enum { REAL, EFFECTIVE, SAVED, N_IDS };

typedef struct {
   UInt users[N_IDS], groups[N_IDS];
   ULong capabilities;
} Rights;

static void read_ids(const HChar* at, UInt* ids)
{
   for (UInt i = 0; at && i < N_IDS; i++, at++)
      ids[i] = (UInt)proc_number(&at, 10);
}

static Bool read_rights(Int folder, const HChar* name, Rights* rights)
{
   HChar* status = proc_read(folder, name, NULL);
   const HChar* capabilities = status ? proc_field(status, "CapPrm:") : NULL;
   if (capabilities) {
      read_ids(proc_field(status, "Uid:"), rights->users);
      read_ids(proc_field(status, "Gid:"), rights->groups);
      rights->capabilities = proc_number(&capabilities, 16);
   }
   host_free(status);
   return capabilities != NULL;
}

static void give_up(const Rights* theirs, ULong kept, Int root)
{
   // The deputy is to outlive us.
   SYSTEM_CALL(prctl, PR_SET_CHILD_SUBREAPER, 0);
   if (!identity.is_attached)
      own_deputy_start();
   SYSTEM_CALL(prctl, PR_SET_CHILD_SUBREAPER, 1);
   FileStatus their_root = file_status(root, ""), own_root = file_status(AT_FDCWD, "/");
   Bool has_moved = their_root.inode != own_root.inode || their_root.device != own_root.device;
   if (has_moved && SYSTEM_CALL(fchdir, root) == 0)
      SYSTEM_CALL(chroot, ".");
   const UInt* groups = theirs->groups;
   const UInt* users = theirs->users;
   system_call(WIDE_IDS(setgroups), 0, 0, 0, 0, 0, 0);
   system_call(WIDE_IDS(setresgid), groups[REAL], groups[EFFECTIVE], groups[SAVED], 0, 0, 0);
   system_call(WIDE_IDS(setresuid), users[REAL], users[EFFECTIVE], users[SAVED], 0, 0, 0);
   struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};
   struct __user_cap_data_struct sets[] = {{kept, kept}, {kept >> 32, kept >> 32}};
   SYSTEM_CALL(capset, &header, sets);
   // A change of user has cleared this.
   SYSTEM_CALL(prctl, PR_SET_PDEATHSIG, SIGIO);
}

// A root that has changed alone takes nothing from a program that may still call chroot.
void follow_programs_rights(Int program_folder)
{
   Rights theirs = {{0}}, ours = {{0}};
   bookkeeping_begin();
   if (read_rights(program_folder, "status", &theirs) && read_rights(identity.proc, "self/status", &ours) &&
      ours.capabilities & ~theirs.capabilities) {
      Int root = (Int)descriptor_open(program_folder, "root", O_PATH);
      give_up(&theirs, ours.capabilities & theirs.capabilities, root);
      descriptor_close(&root);
   }
   bookkeeping_end();
}
