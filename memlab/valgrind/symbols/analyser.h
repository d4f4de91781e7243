// SPDX-License-Identifier: GPL-2.0-or-later
// The connection to memlab-analyser, which runs only while it is needed.

#pragma once

#include "core/stacks/connection.h"
#include "platform/host.h"

extern Connection analyser_connection;

// Sends a line. Gives the rows of the answer, which last until the next one; or NULL.
HChar* analyser_exchange(const HChar* request);

// From now on, `start` is asked to start the analyser on a socket.
void analyser_start_through(Bool (*start)(Int socket));

// Ends it until the next question, so that it takes no memory while the program runs.
void analyser_rest(void);
