// SPDX-License-Identifier: GPL-2.0-or-later
// Starts memlab-analyser and talks to it.

#pragma once

#include "core/stacks/connection.h"

Connection* analyser_connection(void);

// As Symbols.ask.
HChar* analyser_exchange(const HChar* request);

// Drops the connection without closing it.
void analyser_forget(void);
