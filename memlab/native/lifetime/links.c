// SPDX-License-Identifier: GPL-2.0-or-later
// The descriptors that a recording needs, and their travels.

#include "native/lifetime/links.h"

#include "common/files/handover.h"
#include "common/files/out_name.h"
#include "common/system/calls.h"
#include "common/system/sockets.h"
#include "image/runtime/command_line.h"
#include "image/sources/proc_files.h"
#include "native/lifetime/event_file.h"
#include "native/snapshots/headroom.h"
#include "native/snapshots/identity.h"
#include "native/snapshots/log.h"

// A companion that has been stopped must not hold up a child for ever.
enum { MOST_LINKS = 40, LONGEST_WAIT_MS = 60000 };

static FileStatus parked[MOST_LINKS];

void links_visit(LinkKind kind, DescriptorVisitor visit, void* context)
{
   visit(&log_descriptors.fd, context);
   visit(&log_descriptors.pipe_name, context);
   visit(&handover.deputy, context);
   visit(&handover.file_list, context);
   if (kind >= LINKS_FOR_CHILD) {
      visit(&identity.proc, context);
      headroom_visit_descriptors(visit, context);
      out_visit_kept_descriptors(visit, context);
   }
   if (kind == ALL_LINKS) {
      out_names_visit_descriptors(visit, context);
      event_file_visit_descriptors(visit, context);
   }
}

typedef struct {
   Int socket;
   UChar place;
   Int received[MOST_LINKS];
} Transfer;

// Each message has the link's place in the order of the visit.
static void send_one(Int* fd, void* context)
{
   Transfer* transfer = context;
   if (*fd >= 0)
      socket_send(transfer->socket, &transfer->place, sizeof transfer->place, *fd);
   transfer->place++;
}

void links_send(Int connection, LinkKind kind)
{
   links_visit(kind, send_one, &(Transfer){connection});
}

Int links_pack(LinkKind kind)
{
   Int ends[2];
   if (socket_pair(ends) < 0)
      return NO_DESCRIPTOR;
   links_send(ends[1], kind);
   descriptor_close(&ends[1]);
   return descriptor_hide(ends[0]);
}

// The commands look for the first form only.
SocketName links_socket_name(const HChar* id)
{
   SocketName name;
   text_format(name.text, sizeof name.text, "memlab%c%s", native_options.has_socket ? '-' : '.', id);
   return name;
}

Int links_request(const HChar* id, LinkKind kind)
{
   HChar request[] = LINKS_REQUEST "?";
   request[strlen(LINKS_REQUEST)] = (HChar)kind;
   Int parcel = socket_connect(links_socket_name(id).text);
   // Anybody can take a name that is free. A process outside our namespace has the pid 0.
   Int owner = socket_peer(parcel).pid;
   if ((owner != 0 && (ULong)owner != proc_number(&id, 10)) ||
      !socket_send(parcel, request, strlen(request), NO_DESCRIPTOR))
      descriptor_close(&parcel);
   return parcel;
}

static void take_one(Int* fd, void* context)
{
   Transfer* transfer = context;
   *fd = transfer->received[transfer->place++];
}

Bool links_unpack(Int* parcel, LinkKind kind)
{
   Transfer transfer = {.received = {[0 ... MOST_LINKS - 1] = NO_DESCRIPTOR}};
   Bool has_any = False;
   UChar place;
   for (Int fd; *parcel >= 0 && socket_await(*parcel, LONGEST_WAIT_MS).has_message &&
        socket_receive(*parcel, &place, sizeof place, &fd) > 0 && place < MOST_LINKS;) {
      transfer.received[place] = descriptor_hide(fd);
      has_any = True;
   }
   descriptor_close(parcel);
   links_visit(kind, take_one, &transfer);
   return has_any;
}

static void forget_one(Int* fd, void* unused)
{
   *fd = NO_DESCRIPTOR;
}

void links_forget(void)
{
   links_visit(ALL_LINKS, forget_one, NULL);
}

static void close_one(Int* fd, void* unused)
{
   descriptor_close(fd);
}

void links_close(void)
{
   links_visit(ALL_LINKS, close_one, NULL);
}

static void note_one(Int* fd, void* next) // NOLINT(readability-non-const-parameter): it is a visitor
{
   *(*(FileStatus**)next)++ = file_status(*fd, "");
}

void links_note_parked(void)
{
   links_visit(ALL_LINKS, note_one, &(FileStatus*){parked});
}

static void check_one(Int* fd, void* next)
{
   FileStatus then = *(*(FileStatus**)next)++;
   FileStatus now = file_status(*fd, "");
   if (now.error || now.device != then.device || now.inode != then.inode)
      *fd = NO_DESCRIPTOR;
}

void links_check_parked(void)
{
   links_visit(ALL_LINKS, check_one, &(FileStatus*){parked});
}
