// SPDX-License-Identifier: GPL-2.0-or-later
// Answers `memlab checkpoint` and `memlab top`.

#include "checkpoints/callers.h"

#include "capture/process.h"
#include "checkpoints/triggers.h"
#include "common/checkpoints/remote.h"
#include "common/system/sockets.h"
#include "platform/internals_process.h"

static Int listener = NO_DESCRIPTOR;

void callers_listen(void)
{
   HChar name[PROCESS_ID_SIZE + sizeof "memlab-"];
   VG_(sprintf)(name, "memlab-%s", process.id);
   if (VG_(clo_vgdb))
      listener = remote_listen(name);
}

void callers_stop_listening(void)
{
   descriptor_close(&listener);
}

Int callers_descriptor(void)
{
   return listener;
}

static Checkpoint serve(ThreadId tid, Request* request)
{
   if (request->kind == REQUEST_CHECKPOINT)
      return triggers_fire(tid, "monitor", remote_label(request));
   OutFile* file = out_adopt(request->attached, "the caller's file");
   request->attached = NO_DESCRIPTOR;
   return checkpoint_take_aside(tid, file, request->kind == REQUEST_FULL_PROFILE);
}

void callers_poll(ThreadId tid)
{
   Request request;
   Int caller = listener >= 0 ? socket_accept(listener) : NO_DESCRIPTOR;
   if (caller < 0 || !remote_greet(caller, &request))
      return;
   if (request.kind == REQUEST_OTHER) {
      remote_refuse(caller, "it does not know the request");
   } else {
      Checkpoint taken = serve(tid, &request);
      remote_tell(caller, &taken);
      host_free(taken.path);
   }
   descriptor_close(&request.attached);
   descriptor_close(&caller);
}
