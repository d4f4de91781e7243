// SPDX-License-Identifier: GPL-2.0-or-later
// Loads the recorder into a running process, and starts it.

#pragma once

#include "inspector/target/target.h"

// Gives the socket on which the recording takes requests, or refuses. Closing it ends the recording.
Int attach_recorder(const Target* target, const HChar* library, const HChar* options);
