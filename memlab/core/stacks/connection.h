// SPDX-License-Identifier: GPL-2.0-or-later
// The connection to memlab-analyser, which runs only while it is needed.

#pragma once

#include "core/support/text.h"

// How the host reaches the analyser.
typedef struct {
   Bool (*open)(void); // starts it
   void (*close)(void);
   Bool (*send)(const HChar* line);
   // Waits for about a second at most. Gives the number of bytes; 0 if none came; or -1 if the analyser is
   // gone.
   Long (*receive)(HChar* bytes, SizeT capacity);
   void (*warn)(const HChar* line);
} Transport;

// A zeroed one needs only its transport.
typedef struct {
   const Transport* transport;
   Bool is_open;
   UInt n_failures;
   Texts introductions;
   SizeT n_introduced; // to this run of the analyser
   VECTOR(HChar) received;
} Connection;

// Tells this and every later run of the analyser something that has no answer.
void connection_introduce(Connection* connection, const HChar* format, ...) LIKE_PRINTF(2);

// Sends a line. Gives the rows of the answer, which last until the next one; or NULL.
HChar* connection_exchange(Connection* connection, const HChar* request);

// Ends the analyser until the next question, so that it takes no memory while the program runs.
void connection_rest(Connection* connection);
