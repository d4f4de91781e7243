// SPDX-License-Identifier: GPL-2.0-or-later
// The socket on which `memlab checkpoint`, `top` and `serve` call a process. docs/design.md has the protocol.

#pragma once

#include "common/checkpoints/announcements.h"
#include "common/files/out_file.h"

enum { REQUEST_CAPACITY = 512 };

typedef enum { REQUEST_CHECKPOINT, REQUEST_FULL_PROFILE, REQUEST_QUICK_PROFILE, REQUEST_OTHER } RequestKind;

typedef struct {
   Int caller;
   RequestKind kind;
   Int attached; // a regular file for a profile. The host closes it, unless it is NO_DESCRIPTOR
   HChar text[REQUEST_CAPACITY];
} Request;

// Gives the listener, or a negative number. The user of the first call may always ask.
Int remote_listen(const HChar* name);

// Takes the request of a caller who has just been accepted. False, with the connection closed, if there is
// nothing to answer.
Bool remote_greet(Int caller, Request* request);

// Takes a request that has arrived. False if the caller has gone.
Bool remote_receive(Int caller, Request* request);

// NULL if the checkpoint has none.
const HChar* remote_label(const Request* request);

// Each request gets one of these.
void remote_tell(Int caller, const Checkpoint* taken);
void remote_refuse(Int caller, const HChar* cause);
