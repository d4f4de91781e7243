// SPDX-License-Identifier: GPL-2.0-or-later
// The client requests of the installed memlab.h.

#pragma once

#include "platform/host.h"

// False if the request is of another kind.
Bool header_requests_handle(ThreadId tid, const UWord* arguments, UWord* result);

// While profiling is off, new blocks stay out of the heap profile.
void header_requests_set_profiling(Bool is_on);
