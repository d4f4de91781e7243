// SPDX-License-Identifier: GPL-2.0-or-later
// What memlab-inspector passes to the recorder's entry point. A process may keep an older recorder loaded, so
// this layout must not change.

#pragma once

#include "core/base.h"

typedef struct {
   HChar options[8192];
   HChar refusal[512];   // the recorder empties it once it records
   Bool forbids_mincore; // as systemd's usual seccomp filter does
} AttachRequest;

// void memlab_attach(AttachRequest*) makes a pair of sockets and closes the second at once. The inspector,
// which watches its system calls, takes that one in between. So if the inspector has died, the recorder finds
// no peer.
#define ATTACH_ENTRY "memlab_attach"
