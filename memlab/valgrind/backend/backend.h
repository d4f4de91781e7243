// SPDX-License-Identifier: GPL-2.0-or-later
// Shortens the machine code that VEX generates for amd64. Nothing outside this folder depends on it.

#pragma once

// Before the first translation. On other CPUs it does nothing.
void backend_start(void);
