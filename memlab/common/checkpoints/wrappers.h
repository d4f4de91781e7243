// SPDX-License-Identifier: GPL-2.0-or-later
// Knows the shells and the programs such as `env`, whose job is to start another program.

#pragma once

#include "core/base.h"

// These allocate on their way to the command that they start, and nobody is asking about that. Their profile
// would also pass a gate that was meant for the command.
Bool only_starts_commands(const HChar* executable);
