// SPDX-License-Identifier: GPL-2.0-or-later
// Local sockets that keep the bounds of each message, and can carry a descriptor with it.

#pragma once

#include "common/system/descriptors.h"

// Gives 0, or minus an errno.
long socket_pair(Int ends[2]);

// The same without the bounds of messages, for a peer that reads lines.
long socket_stream_pair(Int ends[2]);

// Listens under a name that is in no file system. Gives a hidden descriptor, or a negative number.
Int socket_listen(const HChar* name);

// Calls such a socket. Gives a hidden descriptor, or a negative number.
Int socket_connect(const HChar* name);

// Never waits. Gives the connection, or a negative number.
Int socket_accept(Int listener);

typedef struct {
   Int pid;
   UInt user, group;
} SocketPeer;

// Who made the other end.
SocketPeer socket_peer(Int socket);

typedef struct {
   Bool has_message, has_hung_up;
} SocketState;

// Waits until one of the two is true, or until the time has passed.
SocketState socket_await(Int socket, UInt timeout_ms);

// `attached` may be NO_DESCRIPTOR. A peer that has gone gives False, and no SIGPIPE.
Bool socket_send(Int socket, const void* message, SizeT length, Int attached);

// Waits for a message. Gives its length; 0 or less if the peer has gone.
long socket_receive(Int socket, void* message, SizeT capacity, Int* attached);
