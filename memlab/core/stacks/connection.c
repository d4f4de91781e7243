// SPDX-License-Identifier: GPL-2.0-or-later
// The connection to memlab-analyser.

#include "core/stacks/connection.h"

enum {
   MAX_FAILURES = 3,
   LONGEST_WAIT_SECONDS = 30,
   LONGEST_INTRODUCTION = 8192,
   LONGEST_ANSWER = 16 << 20,
   PIECE_SIZE = 4096,
};

void connection_introduce(Connection* connection, const HChar* format, ...)
{
   HChar line[LONGEST_INTRODUCTION];
   va_list arguments;
   va_start(arguments, format);
   SizeT length = text_format_list(line, sizeof line - 1, format, arguments);
   va_end(arguments);
   if (strchr(line, '\n'))
      return;
   memcpy(line + length, "\n", sizeof "\n");
   vector_push(&connection->introductions, text_copy(line));
}

void connection_rest(Connection* connection)
{
   connection->transport->close();
   connection->is_open = False;
   connection->n_introduced = 0;
}

static Bool is_whole_answer(const HChar* text, SizeT length)
{
   return length > 0 && text[length - 1] == '\n' && (length == 1 || text[length - 2] == '\n');
}

static Bool receive_answer(Connection* connection)
{
   __typeof__(connection->received)* received = &connection->received;
   UInt n_waits = 0;
   for (received->count = 0; !is_whole_answer(received->items, received->count);) {
      // The program has waited long enough, and would wait as long for the next answer.
      if (n_waits >= LONGEST_WAIT_SECONDS || received->count > LONGEST_ANSWER) {
         connection->n_failures = MAX_FAILURES;
         return False;
      }
      vector_reserve(received, received->count + PIECE_SIZE);
      Long length = connection->transport->receive(received->items + received->count, PIECE_SIZE);
      if (length < 0)
         return False;
      received->count += length;
      n_waits += length == 0;
   }
   received->items[received->count - 1] = '\0';
   return True;
}

static Bool exchange(Connection* connection, const HChar* request)
{
   const Transport* transport = connection->transport;
   if (!connection->is_open && !transport->open())
      return False;
   connection->is_open = True;
   for (; connection->n_introduced < connection->introductions.count; connection->n_introduced++)
      if (!transport->send(connection->introductions.items[connection->n_introduced]))
         return False;
   return transport->send(request) && receive_answer(connection);
}

HChar* connection_exchange(Connection* connection, const HChar* request)
{
   if (connection->n_failures >= MAX_FAILURES)
      return NULL;
   if (exchange(connection, request))
      return connection->received.items;
   connection_rest(connection);
   if (++connection->n_failures >= MAX_FAILURES)
      connection->transport->warn(
         "Warning: memlab-analyser has failed, so some holders and inlined functions lack their names.\n");
   return NULL;
}
