// SPDX-License-Identifier: GPL-2.0-or-later
// Starts and stops a recording. A preloaded library starts one by itself, and `memlab attach` uses these.

#pragma once

#include "core/base.h"

typedef struct {
   const HChar* options; // as in MEMLAB_OPTIONS
   // A connected socket of the type SOCK_SEQPACKET, which the recording takes over. It carries the requests
   // and answers of docs/design.md, any number of them, and also "stop", whose answer is "ok". When the peer
   // closes it, the recording stops too. When the program ends, the recording closes it.
   Int caller;
   // This puts the program's own functions back. It runs in the companion while the threads are halted; or in
   // a forked child, which is not recorded. False if the loader is busy, and it is then called again.
   Bool (*remove_hooks)(void);
} Attachment;

// Call it on a thread of the program that is outside the allocator and the loader, and put the hooks in
// afterwards. It makes no file, and sets no handler for fatal signals. Gives NULL, or why it cannot start.
//
// To get names, the caller sends "analyser" with a SOCK_SEQPACKET socket. For each message on that socket, it
// has memlab-analyser read and write the descriptor that came with the message.
// If it sends "last" with a regular file, a program that ends meanwhile leaves its profile there.
const HChar* lifetime_attach(const Attachment* attachment);

// In the companion, when the caller has asked for that.
void lifetime_detach(void);

// In a forked child.
void lifetime_leave_child(void);
