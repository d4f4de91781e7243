// SPDX-License-Identifier: GPL-2.0-or-later
// The connection to memlab-analyser, which runs only while it is needed.

#include "symbols/analyser.h"

#include "platform/analyser_process.h"
#include "common/system/sockets.h"
#include "setup/options.h"

static Int our_end = NO_DESCRIPTOR;
static Bool (*start_process)(Int socket) = analyser_process_start;

void analyser_rest(void)
{
   connection_rest(&analyser_connection);
}

// The keeper shares the tool's memory, and the kernel refuses new namespaces to a process that does.
void analyser_start_through(Bool (*start)(Int socket))
{
   analyser_rest();
   start_process = start;
}

static Bool connect(void)
{
   Int ends[2];
   if (socket_stream_pair(ends) < 0)
      return False;
   // Another thread of the program may be in a system call that opens or closes descriptors.
   our_end = descriptor_hide(ends[0]);
   Int theirs = descriptor_hide(ends[1]);
   Bool is_started = our_end >= 0 && theirs >= 0 && start_process(theirs);
   descriptor_close(&theirs);
   return is_started;
}

static Bool send_line(const HChar* line)
{
   return socket_send(our_end, line, VG_(strlen)(line), NO_DESCRIPTOR);
}

static void disconnect(void)
{
   descriptor_close(&our_end);
   analyser_process_end();
}

static Long receive(HChar* bytes, SizeT capacity)
{
   SocketState state = socket_await(our_end, 1000);
   if (!state.has_message && !state.has_hung_up)
      return 0;
   Int attached;
   Word length = socket_receive(our_end, bytes, capacity, &attached);
   return length > 0 ? length : -1;
}

static void warn(const HChar* line)
{
   if (options_allow_remarks())
      VG_(umsg)("%s", line);
}

Connection analyser_connection = {&(const Transport){connect, disconnect, send_line, receive, warn}};

HChar* analyser_exchange(const HChar* request)
{
   return analyser_process_is_installed() ? connection_exchange(&analyser_connection, request) : NULL;
}
