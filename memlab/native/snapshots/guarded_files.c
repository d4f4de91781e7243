// SPDX-License-Identifier: GPL-2.0-or-later
// The parts of /proc that only the deputy may use once the program has changed its user.

#include "native/snapshots/guarded_files.h"

#include <errno.h>
#include <fcntl.h>

#include "common/files/deputy.h"
#include "common/files/handover.h"
#include "common/system/sockets.h"
#include "image/sources/proc_files.h"
#include "native/halting/tasks.h"
#include "native/snapshots/identity.h"

enum { PATIENCE_MS = 10000, PER_MESSAGE = 512 };
enum { FROM_PROGRAM, FROM_COMPANION, FROM_SNAPSHOT };

// The deputy may be a copy of an earlier program, whose texts lie elsewhere.
typedef struct {
   HChar what[32];
   UWord values[PER_MESSAGE];
} Message;

typedef struct {
   HChar text[48];
} Path;

static Path path_of_descriptors(Int folder)
{
   Path path;
   text_format(path.text, sizeof path.text, "/proc/self/fd/%d/fdinfo", folder);
   return path;
}

static Bool take_if_alive(Task task, void* folder)
{
   HChar path[32];
   text_format(path, sizeof path, "../%d", task.listed);
   Int own = (Int)descriptor_open(*(Int*)folder, path, O_PATH);
   Bool is_alive = own >= 0 && file_status(own, "root").error != ENOENT;
   descriptor_close(is_alive ? folder : &own);
   if (is_alive)
      *(Int*)folder = own;
   return !is_alive;
}

// Once the main thread has left, the process's folder shows no descriptors. /proc has one like it for each
// thread, though it does not list those.
static Int of_live_thread(Int folder)
{
   if (file_status(folder, "root").error == ENOENT)
      tasks_visit(folder, take_if_alive, &folder);
   return folder;
}

static Bool shows_descriptors(Int folder)
{
   Int descriptors = (Int)descriptor_open(folder, "fd", O_RDONLY);
   Bool is_open = descriptors >= 0 && !file_status(folder, "root").error;
   descriptor_close(&descriptors);
   return is_open;
}

static long receive(Int socket, Message* message)
{
   Int attached = NO_DESCRIPTOR;
   Bool has_message = socket_await(socket, PATIENCE_MS).has_message;
   long length = has_message ? socket_receive(socket, message, sizeof *message, &attached) : 0;
   descriptor_close(&attached);
   return length;
}

// A caller learns only of itself, or of its parent if that has the same user.
static Int open_callers_program(Int socket, Bool is_companion)
{
   SocketPeer peer = socket_peer(socket);
   Int pid = peer.pid;
   for (;;) {
      HChar path[32];
      text_format(path, sizeof path, "/proc/%d", pid);
      Int folder = (Int)descriptor_open(AT_FDCWD, path, O_PATH);
      const HChar* status = proc_read(folder, "status", NULL);
      const HChar* users = status ? proc_field(status, "Uid:") : NULL;
      if (!users)
         return NO_DESCRIPTOR;
      ULong real = proc_number(&users, 10);
      users++;
      if (!is_companion)
         return real == peer.user || proc_number(&users, 10) == peer.user ? folder : NO_DESCRIPTOR;
      pid = (Int)proc_number_field(status, "PPid:");
      is_companion = False;
   }
}

static Bool make_first_choice(Int folder, const HChar* name)
{
   Int score = (Int)descriptor_open(folder, name, O_WRONLY);
   UInt error = descriptor_write(score, "1000", strlen("1000"));
   descriptor_close(&score);
   return !error;
}

void guarded_files_serve(Int socket)
{
   static Message message;
   if (receive(socket, &message) <= 0)
      return;
   Int folder = open_callers_program(socket, message.what[0] == FROM_COMPANION);
   if (message.what[0] == FROM_SNAPSHOT) {
      make_first_choice(folder, "oom_score_adj");
      return;
   }
   folder = of_live_thread(folder);
   if (!shows_descriptors(folder))
      return;
   Path path = path_of_descriptors(folder);
   Epolls epolls = kernel_held_find_epolls(path.text);
   socket_send(socket, "", 1, NO_DESCRIPTOR);
   if (receive(socket, &message) <= 0)
      return;
   HeldPointers pointers = {0};
   kernel_held_read(&pointers, path.text, &epolls);
   for (SizeT i = 0, n; i < pointers.count; i += n) {
      const HChar* what = pointers.items[i].what;
      text_format(message.what, sizeof message.what, "%s", what);
      for (n = 0; n < PER_MESSAGE && i + n < pointers.count && pointers.items[i + n].what == what; n++)
         message.values[n] = pointers.items[i + n].value;
      socket_send(socket, &message, sizeof message.what + n * sizeof(UWord), NO_DESCRIPTOR);
   }
}

static Int call_deputy(HChar who)
{
   Int ends[2];
   if (handover.deputy < 0 || identity.is_attached || socket_pair(ends) < 0)
      return NO_DESCRIPTOR;
   deputy_start_helper(ends[1]);
   descriptor_close(&ends[1]);
   socket_send(ends[0], &who, sizeof who, NO_DESCRIPTOR);
   if (receive(ends[0], &(Message){""}) <= 0)
      descriptor_close(&ends[0]);
   return ends[0];
}

void snapshot_offer_to_oom_killer(void)
{
   if (!make_first_choice(identity.proc, "self/oom_score_adj"))
      call_deputy(FROM_SNAPSHOT);
}

void held_prepare(Held* held)
{
   *held = (Held){of_live_thread(identity_open_folder()),
      call_deputy(identity_is_caller() ? FROM_PROGRAM : FROM_COMPANION)};
   if (held->deputy >= 0)
      return;
   held->epolls = kernel_held_find_epolls(path_of_descriptors(held->folder).text);
   if ((identity.has_made_epoll || identity.is_attached) && !shows_descriptors(held->folder))
      held->doubt = "the program is not dumpable, so the kernel does not show the pointers that epoll holds";
}

static const HChar* lasting_copy(const HChar* what)
{
   static Texts known;
   vector_for_each (text, &known)
      if (text_equals(*text, what))
         return *text;
   vector_push(&known, text_copy(what));
   return known.items[known.count - 1];
}

void held_read(Held* held)
{
   if (held->deputy < 0) {
      kernel_held_read(&held->pointers, path_of_descriptors(held->folder).text, &held->epolls);
      return;
   }
   socket_send(held->deputy, "", 1, NO_DESCRIPTOR);
   Message message;
   for (long length; (length = receive(held->deputy, &message) - (long)sizeof message.what) > 0;) {
      const HChar* what = lasting_copy(message.what);
      for (SizeT i = 0; i < length / sizeof(UWord); i++)
         vector_push(&held->pointers, (HeldPointer){what, message.values[i]});
   }
}

void held_free(Held* held)
{
   descriptor_close(&held->folder);
   descriptor_close(&held->deputy);
   vector_free(&held->epolls);
   vector_free(&held->pointers);
}
