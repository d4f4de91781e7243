// SPDX-License-Identifier: GPL-2.0-or-later
// What --track asks for.

#pragma once

#include "platform/host.h"

// In the order of TRACK_WORDS. Those from TRACK_FIRST_SPEC on are the names of shipped spec files.
typedef enum { TRACK_MMAP, TRACK_FAULTS, TRACK_LOSSES, TRACK_USE, TRACK_FIRST_SPEC } Tracked;
#define TRACK_WORDS "mmap,faults,losses,use,apr,gobject,postgres,opencl,vulkan,gl,cuda"

// Once the options are parsed.
Bool track_includes(Tracked what);
