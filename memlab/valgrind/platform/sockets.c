// SPDX-License-Identifier: GPL-2.0-or-later
// Local sockets that keep the bounds of each message, and can carry a descriptor with it.

#include "platform/sockets.h"

#include "pub_tool_libcfile.h"

enum {
   PACKETS = 5 | OPEN_CLOSE_ON_EXEC,
   PEER_CREDENTIALS = 17,
   CARRIES_DESCRIPTORS = 1,
   NO_SIGNAL = 0x4000,
   HUNG_UP = 0x10,
   MAX_WAITING_CALLERS = 16
};

typedef struct {
   struct vki_cmsghdr header;
   Int fd;
} Attachment;

// Without the padding, which would make room for a second descriptor.
#define ATTACHMENT_LENGTH (offsetof(Attachment, fd) + sizeof(Int))

Word socket_pair(Int ends[2])
{
   return KERNEL(socketpair, VKI_AF_UNIX, PACKETS, 0, ends);
}

Word socket_stream_pair(Int ends[2])
{
   return KERNEL(socketpair, VKI_AF_UNIX, VKI_SOCK_STREAM | OPEN_CLOSE_ON_EXEC, 0, ends);
}

Int socket_listen(const HChar* name)
{
   struct vki_sockaddr_un address = {VKI_AF_UNIX};
   // A name after a zero byte is an abstract one, which goes when the socket does.
   VG_(strncpy)(address.sun_path + 1, name, sizeof address.sun_path - 2);
   SizeT length = offsetof(struct vki_sockaddr_un, sun_path) + 1 + VG_(strlen)(address.sun_path + 1);
   Int listener = descriptor_hide(KERNEL(socket, VKI_AF_UNIX, PACKETS | VKI_O_NONBLOCK));
   if (KERNEL(bind, listener, &address, length) < 0 || KERNEL(listen, listener, MAX_WAITING_CALLERS) < 0)
      descriptor_close(&listener);
   return listener;
}

Int socket_accept(Int listener, UInt* user)
{
   struct {
      UInt pid, user, group;
   } peer = {.user = ~0U};
   UInt size = sizeof peer;
   Word connection = KERNEL(accept4, listener, NULL, NULL, OPEN_CLOSE_ON_EXEC | VKI_O_NONBLOCK);
   if (connection >= 0)
      KERNEL(getsockopt, connection, VKI_SOL_SOCKET, PEER_CREDENTIALS, &peer, &size);
   *user = peer.user;
   return (Int)connection;
}

SocketState socket_await(Int socket, UInt timeout_ms)
{
   struct vki_pollfd wanted = {socket, VKI_POLLIN};
   VG_(poll)(&wanted, 1, (Int)timeout_ms);
   return (SocketState){(wanted.revents & VKI_POLLIN) != 0, (wanted.revents & HUNG_UP) != 0};
}

Bool socket_send(Int socket, const void* message, SizeT length, Int attached)
{
   Attachment attachment = {{ATTACHMENT_LENGTH, VKI_SOL_SOCKET, CARRIES_DESCRIPTORS}, attached};
   struct vki_iovec part = {(void*)message, length};
   struct vki_msghdr whole = {.msg_iov = &part, .msg_iovlen = 1};
   if (attached >= 0) {
      whole.msg_control = &attachment;
      whole.msg_controllen = sizeof attachment;
   }
   Word sent;
   do
      sent = KERNEL(sendmsg, socket, &whole, NO_SIGNAL);
   while (sent == -VKI_EINTR);
   return sent >= 0;
}

Word socket_receive(Int socket, void* message, SizeT capacity, Int* attached)
{
   Attachment attachment = {.fd = NO_DESCRIPTOR};
   struct vki_iovec part = {message, capacity};
   struct vki_msghdr whole = {
      .msg_iov = &part, .msg_iovlen = 1, .msg_control = &attachment, .msg_controllen = ATTACHMENT_LENGTH};
   Word length;
   do
      length = KERNEL(recvmsg, socket, &whole);
   while (length == -VKI_EINTR);
   *attached = attachment.header.cmsg_type == CARRIES_DESCRIPTORS ? attachment.fd : NO_DESCRIPTOR;
   return length;
}
