// SPDX-License-Identifier: GPL-2.0-or-later
// Starts and ends memlab-analyser in a way that the program cannot notice.

#pragma once

#include "platform/host.h"

// Looks for the analyser beside the tool, while paths still mean what they did.
void analyser_process_find(void);
Bool analyser_process_is_installed(void);

// It reads and writes the socket, and ends when the other side is closed. False if it cannot be started.
Bool analyser_process_start(Int socket);

// Ends the one that was started so, if there is one.
void analyser_process_end(void);

// For the deputy, which has nobody to hide from. It also collects the earlier ones.
void analyser_process_start_as_child(Int socket);
