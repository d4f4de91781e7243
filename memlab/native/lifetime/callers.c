// SPDX-License-Identifier: GPL-2.0-or-later
// The companion's end of the socket.

#include "native/lifetime/callers.h"

#include <fcntl.h>

#include "common/files/handover.h"
#include "common/system/calls.h"
#include "common/system/sockets.h"
#include "image/runtime/command_line.h"
#include "native/lifetime/companion.h"
#include "native/lifetime/links.h"
#include "native/snapshots/identity.h"
#include "native/snapshots/snapshot.h"

// A flood of callers must leave time for the other work.
enum {
   MOST_WAITING_FORKS = 4096,
   QUEUE_LENGTH = 16,
   MOST_CALLERS_AT_ONCE = 64,
   PATIENCE_WITH_PROGRAM_MS = 1000
};

static Int listener = NO_DESCRIPTOR;
static Int successor; // the connection over which the program wants all links
static Request queue[QUEUE_LENGTH];
static UInt n_queued;
static Bool is_writing;

static Attachment attachment = {.caller = NO_DESCRIPTOR};
static Int last_file = NO_DESCRIPTOR;
static Bool wants_stop;

void callers_listen(void)
{
   listener = remote_listen(links_socket_name(process.id).text);
   successor = NO_DESCRIPTOR;
   n_queued = 0;
   is_writing = False;
   // Each fork is a call, and must not wait while we write a profile.
   SYSTEM_CALL(listen, listener, MOST_WAITING_FORKS);
}

void callers_stop_listening(void)
{
   descriptor_close(&listener);
}

void callers_attach(const Attachment* given)
{
   attachment = *given;
   last_file = NO_DESCRIPTOR;
   wants_stop = False;
}

void callers_visit_descriptors(DescriptorVisitor visit, void* context)
{
   visit(&listener, context);
   visit(&attachment.caller, context);
}

static void signal_on_input(Int socket)
{
   descriptor_control(socket, F_SETOWN, SYSTEM_CALL(getpid));
   descriptor_control(socket, F_SETFL, O_ASYNC | O_NONBLOCK);
}

void callers_start_serving(void)
{
   signal_on_input(listener);
   signal_on_input(attachment.caller);
}

static void hang_up(Request* request)
{
   descriptor_close(&request->attached);
   if (request->caller != attachment.caller)
      descriptor_close(&request->caller);
}

void callers_answer(Request* request, const Checkpoint* taken)
{
   if (taken)
      remote_tell(request->caller, taken);
   hang_up(request);
}

static void refuse(Request* request, const HChar* cause)
{
   remote_refuse(request->caller, cause);
   hang_up(request);
}

static void answer_quickly(Request* request)
{
   Job job = {JOB_ASIDE, {ENDING_CHECKPOINT, .trigger = "monitor"}};
   job.files[FOR_PROFILE] = out_adopt(request->attached, "the caller's file");
   request->attached = NO_DESCRIPTOR;
   __atomic_store_n(&is_writing, True, __ATOMIC_RELAXED);
   snapshot_do_quickly(&job);
   __atomic_store_n(&is_writing, False, __ATOMIC_RELAXED);
   callers_answer(request, &job.taken);
   host_free(job.taken.path);
}

// Only the program itself may have more than a new program needs.
static void hand_out_links(Request* request, Bool is_program)
{
   LinkKind kind = is_program ? (LinkKind)request->text[strlen(LINKS_REQUEST)] : LINKS_FOR_PROGRAM;
   if (kind == ALL_LINKS) {
      successor = request->caller;
      return;
   }
   links_send(request->caller, kind);
   hang_up(request);
}

static void take(Request* request, Bool is_leaving)
{
   if (request->kind == REQUEST_OTHER)
      refuse(request, "it does not know the request");
   else if (request->kind == REQUEST_CHECKPOINT && identity.is_attached)
      refuse(request, "it is recorded by 'memlab attach', which writes no checkpoints");
   else if (is_leaving || n_queued == QUEUE_LENGTH)
      hang_up(request); // the caller tries again
   else if (request->kind == REQUEST_QUICK_PROFILE)
      answer_quickly(request);
   else
      queue[n_queued++] = *request;
}

static void greet(Int caller, Bool is_leaving)
{
   Bool is_program = socket_peer(caller).pid == process.pid;
   if (is_program)
      socket_await(caller, PATIENCE_WITH_PROGRAM_MS);
   Request request;
   if (!remote_greet(caller, &request))
      return;
   companion_unpack_links();
   if (text_starts_with(request.text, LINKS_REQUEST) && !identity.is_attached)
      hand_out_links(&request, is_program);
   else if (native_options.has_socket)
      take(&request, is_leaving);
   else
      refuse(&request, "it has --vgdb=no");
}

static void keep_attached(Request* request, Int* place)
{
   descriptor_close(place);
   *place = request->attached;
}

static void hear_attacher(Bool is_leaving)
{
   for (SocketState state; attachment.caller >= 0 && !wants_stop &&
        ((state = socket_await(attachment.caller, 0)).has_message || state.has_hung_up);) {
      Request request;
      if (!remote_receive(attachment.caller, &request) || text_equals(request.text, "stop"))
         wants_stop = True;
      else if (text_equals(request.text, "analyser"))
         keep_attached(&request, &handover.deputy);
      else if (text_equals(request.text, "last"))
         keep_attached(&request, &last_file);
      else
         take(&request, is_leaving);
   }
   if (wants_stop)
      companion_ring();
}

void callers_poll(Bool is_leaving)
{
   if (!wants_stop)
      hear_attacher(is_leaving);
   for (UInt i = 0; i < MOST_CALLERS_AT_ONCE; i++) {
      Int caller = socket_accept(listener);
      if (caller < 0)
         return;
      greet(caller, is_leaving);
   }
   companion_ring();
}

Bool callers_next(Request* request)
{
   while (n_queued > 0) {
      *request = queue[0];
      n_queued--;
      for (UInt i = 0; i < n_queued; i++)
         queue[i] = queue[i + 1];
      if (!socket_await(request->caller, 0).has_hung_up)
         return True;
      hang_up(request);
   }
   return False;
}

Bool callers_keep_us_busy(void)
{
   return __atomic_load_n(&is_writing, __ATOMIC_RELAXED);
}

Bool callers_want_stop(void)
{
   return wants_stop;
}

Int callers_take_last_file(void)
{
   Int fd = last_file;
   last_file = NO_DESCRIPTOR;
   return fd;
}

void callers_take_leave(Bool is_program_gone)
{
   // The name must be free by the time that the kernel tells of our end.
   callers_stop_listening();
   if (successor >= 0)
      links_send(successor, ALL_LINKS);
   if (wants_stop && !is_program_gone) {
      lifetime_detach();
      socket_send(attachment.caller, "ok", strlen("ok"), NO_DESCRIPTOR);
   }
   attachment.caller = NO_DESCRIPTOR;
   descriptors_close_range(0, ~0U);
}
