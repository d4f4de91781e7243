// SPDX-License-Identifier: GPL-2.0-or-later
// Local sockets that keep the bounds of each message, and can carry a descriptor with it.

#include "common/system/sockets.h"

#include <asm/socket.h>
#include <linux/errno.h>
#include <linux/fcntl.h>
#include <linux/poll.h>
#include <linux/uio.h>
#include <linux/un.h>

#include "common/system/calls.h"

// The kernel's headers leave these to libc.
enum { LOCAL = 1, STREAM = 1 | O_CLOEXEC, PACKETS = 5 | O_CLOEXEC, CARRIES_DESCRIPTORS = 1 };
enum { NO_SIGNAL = 0x4000, CLOSE_ON_EXEC = 0x40000000 };

typedef struct {
   SizeT length;
   Int level, type;
   Int fd;
} Attachment;

typedef struct {
   void* name;
   Int name_length;
   struct iovec* parts;
   SizeT n_parts;
   Attachment* attachment;
   SizeT attachment_length;
   UInt flags;
} Message;

enum { MAX_WAITING_CALLERS = 16, LONGEST_CONNECT_S = 2 };

// Without the padding, which would make room for a second descriptor.
#define ATTACHMENT_LENGTH (offsetof(Attachment, fd) + sizeof(Int))

long socket_pair(Int ends[2])
{
   return SYSTEM_CALL(socketpair, LOCAL, PACKETS, 0, ends);
}

long socket_stream_pair(Int ends[2])
{
   return SYSTEM_CALL(socketpair, LOCAL, STREAM, 0, ends);
}

// A name after a zero byte is an abstract one, which goes when the socket does. Gives the address's length.
static SizeT abstract_address(struct sockaddr_un* address, const HChar* name)
{
   SizeT length = MIN_OF(strlen(name), sizeof address->sun_path - 1);
   *address = (struct sockaddr_un){LOCAL};
   memcpy(address->sun_path + 1, name, length);
   return offsetof(struct sockaddr_un, sun_path) + 1 + length;
}

Int socket_listen(const HChar* name)
{
   struct sockaddr_un address;
   SizeT length = abstract_address(&address, name);
   Int listener = descriptor_hide(SYSTEM_CALL(socket, LOCAL, PACKETS | O_NONBLOCK));
   if (SYSTEM_CALL(bind, listener, &address, length) < 0 ||
      SYSTEM_CALL(listen, listener, MAX_WAITING_CALLERS) < 0)
      descriptor_close(&listener);
   return listener;
}

Int socket_connect(const HChar* name)
{
   struct sockaddr_un address;
   SizeT length = abstract_address(&address, name);
   Int connection = descriptor_hide(SYSTEM_CALL(socket, LOCAL, PACKETS));
   UWord patience[] = {LONGEST_CONNECT_S, 0};
   SYSTEM_CALL(setsockopt, connection, SOL_SOCKET, SO_SNDTIMEO_OLD, patience, sizeof patience);
   long result;
   do
      result = SYSTEM_CALL(connect, connection, &address, length);
   while (result == -EINTR);
   if (result < 0)
      descriptor_close(&connection);
   return connection;
}

Int socket_accept(Int listener)
{
   return (Int)SYSTEM_CALL(accept4, listener, NULL, NULL, O_CLOEXEC | O_NONBLOCK);
}

SocketPeer socket_peer(Int socket)
{
   SocketPeer peer = {.user = ~0U};
   UInt size = sizeof peer;
   SYSTEM_CALL(getsockopt, socket, SOL_SOCKET, SO_PEERCRED, &peer, &size);
   return peer;
}

SocketState socket_await(Int socket, UInt timeout_ms)
{
   struct pollfd wanted = {socket, POLLIN};
   UWord timeout[] = {timeout_ms / 1000, timeout_ms % 1000 * 1000000UL};
   while (SYSTEM_CALL(ppoll, &wanted, 1, timeout) == -EINTR)
      continue;
   return (SocketState){(wanted.revents & POLLIN) != 0, (wanted.revents & POLLHUP) != 0};
}

Bool socket_send(Int socket, const void* message, SizeT length, Int attached)
{
   Attachment attachment = {ATTACHMENT_LENGTH, SOL_SOCKET, CARRIES_DESCRIPTORS, attached};
   struct iovec part = {(void*)message, length};
   Message whole = {.parts = &part, .n_parts = 1};
   if (attached >= 0) {
      whole.attachment = &attachment;
      whole.attachment_length = sizeof attachment;
   }
   long sent;
   do
      sent = SYSTEM_CALL(sendmsg, socket, &whole, NO_SIGNAL);
   while (sent == -EINTR);
   return sent >= 0;
}

long socket_receive(Int socket, void* message, SizeT capacity, Int* attached)
{
   Attachment attachment = {.fd = NO_DESCRIPTOR};
   struct iovec part = {message, capacity};
   Message whole = {
      .parts = &part, .n_parts = 1, .attachment = &attachment, .attachment_length = ATTACHMENT_LENGTH};
   long length;
   do
      length = SYSTEM_CALL(recvmsg, socket, &whole, CLOSE_ON_EXEC);
   while (length == -EINTR);
   *attached = attachment.type == CARRIES_DESCRIPTORS ? attachment.fd : NO_DESCRIPTOR;
   return length;
}
