// SPDX-License-Identifier: GPL-2.0-or-later
// The descriptors that a recording needs: its log, its deputy, its claims and a few more.
//
// The companion holds them, and the program has none. When the program forks, calls exec or needs a new
// companion, they travel in a parcel, which is a socket with the descriptors waiting in it. Where there is no
// companion they are parked in the program, at high numbers.

#pragma once

#include "common/files/out_file.h"

// Each kind has those before it too.
typedef enum {
   LINKS_FOR_PROGRAM = '1', // what a new program takes over
   LINKS_FOR_CHILD,         // and a forked child
   ALL_LINKS,
} LinkKind;

// The request on the companion's socket. The letter of the kind follows.
#define LINKS_REQUEST "links "

void links_visit(LinkKind kind, DescriptorVisitor visit, void* context);

// Into a connection, whose other end is then a parcel.
void links_send(Int connection, LinkKind kind);

// A parcel of the parked links.
Int links_pack(LinkKind kind);

// Asks the companion of the process with that id, and waits for nothing. Gives a parcel, or a negative
// number.
Int links_request(const HChar* id, LinkKind kind);

// Takes what is in the parcel in place of the present links, and closes it. False if it was empty.
Bool links_unpack(Int* parcel, LinkKind kind);

// For numbers that belong to another table of descriptors.
void links_forget(void);

// Closes the parked ones.
void links_close(void);

// The program may close parked links, and give their numbers to files of its own. So they are noted when
// they are parked, and checked before they are used.
void links_note_parked(void);
void links_check_parked(void);

// The name of a process's socket.
typedef struct {
   HChar text[64];
} SocketName;

SocketName links_socket_name(const HChar* id);
