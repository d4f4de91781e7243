// SPDX-License-Identifier: GPL-2.0-or-later
// Adds memlab's code to each block that Valgrind translates.

#pragma once

#include "platform/host.h"

#include "pub_tool_tooliface.h"

IRSB* instrument_block(VgCallbackClosure* closure, IRSB* original, const VexGuestLayout* layout,
   const VexGuestExtents* extents, const VexArchInfo* host, IRType guest_word, IRType host_word);
