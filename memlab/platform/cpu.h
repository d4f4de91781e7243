// SPDX-License-Identifier: GPL-2.0-or-later
// The guest CPU: its registers, its calling convention and the shape of the core's unwinder state.

#pragma once

#include "platform/host.h"

#include "libvex_ir.h"
#include "pub_tool_guest.h"

typedef VexGuestArchState GuestState;

#if defined(VGA_amd64)
#include "platform/cpu_amd64.h"
#else
#error "memlab does not support this CPU"
#endif
