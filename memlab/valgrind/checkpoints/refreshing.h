// SPDX-License-Identifier: GPL-2.0-or-later
// Writes the unfinished profile when it is due.

#pragma once

#include "platform/host.h"

// Between blocks.
void unfinished_poll(ThreadId tid);
