// SPDX-License-Identifier: GPL-2.0-or-later
// Answers `memlab checkpoint` and `memlab top` on a socket.
//
// The program never waits for a caller, who may be stopped or killed at any instant: an answer is one short
// message, and a profile goes into a regular file that the caller sends along.

#include "checkpoints/remote.h"

#include "capture/process.h"
#include "checkpoints/triggers.h"
#include "output/out_file.h"
#include "platform/internals_process.h"
#include "platform/sockets.h"

#include "pub_tool_libcfile.h"
#include "pub_tool_libcproc.h"

// The kernel gives this id to each user who has none in the program's user namespace.
enum { ANY_UNMAPPED_USER = 65534 };

// A caller sends its request right after connecting, and calls again if it was too slow.
enum { PATIENCE_MS = 10, REQUEST_CAPACITY = 512 };

static Int listener = NO_DESCRIPTOR;
static UInt first_user = ~0U;

void remote_listen(void)
{
   HChar name[PROCESS_ID_SIZE + sizeof "memlab-"];
   VG_(sprintf)(name, "memlab-%s", process.id);
   if (first_user == ~0U)
      first_user = VG_(geteuid)();
   if (VG_(clo_vgdb))
      listener = socket_listen(name);
}

void remote_stop_listening(void)
{
   descriptor_close(&listener);
}

Int remote_descriptor(void)
{
   return listener;
}

static Bool is_allowed(UInt user)
{
   return user == 0 || user == first_user || (user == (UInt)VG_(geteuid)() && user != ANY_UNMAPPED_USER);
}

static void refuse(Int caller, const HChar* cause)
{
   HChar answer[PATH_CAPACITY];
   socket_send(caller, answer, VG_(snprintf)(answer, sizeof answer, "no %s", cause), NO_DESCRIPTOR);
}

static void tell(Int caller, Checkpoint taken)
{
   if (!taken.path) {
      refuse(caller, out_last_failure());
      return;
   }
   HChar answer[2 * PATH_CAPACITY];
   UInt length = VG_(snprintf)(answer, sizeof answer, "ok %u %llu %llu %llu %s", taken.number,
      taken.live.bytes, taken.live.blocks, taken.paused_ms, taken.path);
   socket_send(caller, answer, length, NO_DESCRIPTOR);
   VG_(free)(taken.path);
}

static Bool is_regular_file(Int fd)
{
   struct vg_stat status;
   return VG_(fstat)(fd, &status) == 0 && VKI_S_ISREG(status.mode);
}

static void answer(ThreadId tid, Int caller)
{
   static const HChar checkpoint[] = "checkpoint ";
   HChar request[REQUEST_CAPACITY] = "";
   Int fd;
   socket_receive(caller, request, sizeof request - 1, &fd);
   const HChar* label = request + sizeof checkpoint - 1;
   Bool is_full = VG_STREQ(request, "profile full");
   if (VG_STREQN(sizeof checkpoint - 1, request, checkpoint)) {
      tell(caller, triggers_fire(tid, "monitor", *label ? label : NULL));
   } else if ((is_full || VG_STREQ(request, "profile quick")) && is_regular_file(fd)) {
      tell(caller, checkpoint_take_aside(tid, out_adopt(fd, "the caller's file"), is_full));
      fd = NO_DESCRIPTOR;
   } else {
      refuse(caller, "it does not know the request");
   }
   descriptor_close(&fd);
}

void remote_poll(ThreadId tid)
{
   UInt user;
   Int caller = listener >= 0 ? socket_accept(listener, &user) : NO_DESCRIPTOR;
   if (caller < 0)
      return;
   if (is_allowed(user)) {
      SocketState state = socket_await(caller, PATIENCE_MS);
      // One who has given up wants no checkpoint any more.
      if (state.has_message && !state.has_hung_up)
         answer(tid, caller);
   } else {
      refuse(caller, "it is another user's; run this command as root, or as the user who started it");
   }
   descriptor_close(&caller);
}
