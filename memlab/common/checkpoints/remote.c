// SPDX-License-Identifier: GPL-2.0-or-later
// The socket on which `memlab checkpoint`, `top` and `serve` call a process.
//
// The program never waits for a caller, who may be stopped or killed at any instant: an answer is one short
// message, and a profile goes into a regular file that the caller sends along.

#include "common/checkpoints/remote.h"

#include <linux/stat.h>

#include "common/files/program.h"
#include "common/system/sockets.h"
#include "core/support/text.h"

// The kernel gives this id to each user who has none in the program's user namespace.
enum { ANY_UNMAPPED_USER = 65534 };

// A caller sends its request right after connecting, and calls again if it was too slow.
enum { PATIENCE_MS = 10 };

static const HChar checkpoint_request[] = "checkpoint ";

static UInt first_user = ~0U;

Int remote_listen(const HChar* name)
{
   if (first_user == ~0U)
      first_user = kernel_effective_user();
   return socket_listen(name);
}

static Bool is_allowed(SocketPeer peer)
{
   return peer.user == 0 || peer.user == first_user || peer.pid == program_pid() ||
      (peer.user == kernel_effective_user() && peer.user != ANY_UNMAPPED_USER);
}

void remote_refuse(Int caller, const HChar* cause)
{
   HChar answer[PATH_CAPACITY];
   socket_send(caller, answer, text_format(answer, sizeof answer, "no %s", cause), NO_DESCRIPTOR);
}

void remote_tell(Int caller, const Checkpoint* taken)
{
   if (!taken->path) {
      remote_refuse(caller, out_last_failure());
      return;
   }
   HChar answer[2 * PATH_CAPACITY];
   SizeT length = text_format(answer, sizeof answer, "ok %u %llu %llu %llu %s", taken->number,
      taken->live.bytes, taken->live.blocks, taken->paused_ms, taken->path);
   socket_send(caller, answer, length, NO_DESCRIPTOR);
}

Bool remote_receive(Int caller, Request* request)
{
   *request = (Request){caller, REQUEST_OTHER};
   long length = socket_receive(caller, request->text, sizeof request->text - 1, &request->attached);
   Bool has_file = file_status(request->attached, "").type == S_IFREG;
   if (text_starts_with(request->text, checkpoint_request))
      request->kind = REQUEST_CHECKPOINT;
   else if (has_file && text_equals(request->text, "profile full"))
      request->kind = REQUEST_FULL_PROFILE;
   else if (has_file && text_equals(request->text, "profile quick"))
      request->kind = REQUEST_QUICK_PROFILE;
   return length > 0;
}

const HChar* remote_label(const Request* request)
{
   const HChar* label = request->text + strlen(checkpoint_request);
   return *label ? label : NULL;
}

Bool remote_greet(Int caller, Request* request)
{
   if (is_allowed(socket_peer(caller))) {
      SocketState state = socket_await(caller, PATIENCE_MS);
      // One who has given up wants no checkpoint any more.
      if (state.has_message && !state.has_hung_up && remote_receive(caller, request))
         return True;
   } else {
      remote_refuse(caller, "it is another user's; run this command as root, or as the user who started it");
   }
   descriptor_close(&caller);
   return False;
}
