// SPDX-License-Identifier: GPL-2.0-or-later
// Starts the deputy of a natively recorded process.

#pragma once

// On a thread of the program, while the links are parked. It does nothing if there is one.
void own_deputy_start(void);
