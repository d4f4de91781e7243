// SPDX-License-Identifier: GPL-2.0-or-later
// The client requests that describe a program's own allocator.

#pragma once

#include "platform/host.h"

// False if the request is of another kind.
Bool pool_requests_handle(ThreadId tid, const UWord* arguments, UWord* result);
