// SPDX-License-Identifier: GPL-2.0-or-later
// Starts memlab-analyser and talks to it.

#include "image/symbols/analyser.h"

#include <asm/errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>

#include "common/options/options.h"
#include "common/system/calls.h"
#include "common/system/sockets.h"
#include "image/symbols/symbols.h"

static const HChar* program;
static Bool (*start_process)(Int socket);

static Connection connection;
static Int our_end = NO_DESCRIPTOR;
static long child;

// The child borrows our memory and our stack until it calls exec, since copying the page tables of a big
// program would take longer than the analyser's work. It gets no environment, so it preloads nothing.
static NEVER_INLINE long spawn(Int socket)
{
   const HChar* const arguments[] = {program, NULL};
   long pid = SYSTEM_CALL(clone, CLONE_VM | CLONE_VFORK | SIGCHLD);
   if (pid != 0)
      return pid;
   // The socket may itself have one of the numbers 0 to 2, so it is first copied beyond them.
   long copy = descriptor_control(socket, F_DUPFD, 3);
   SYSTEM_CALL(dup3, copy, 0);
   SYSTEM_CALL(dup3, copy, 1);
   descriptors_close_range(2, ~0U);
   // Its complaints must not go into a file that it opens later.
   SYSTEM_CALL(openat, AT_FDCWD, "/dev/null", O_WRONLY);
   SYSTEM_CALL(execve, program, arguments, arguments + 1);
   for (;;)
      SYSTEM_CALL(exit_group, 1);
}

static Bool start_as_child(Int socket)
{
   child = spawn(socket);
   return child > 0;
}

void image_symbols_use_analyser(const HChar* path)
{
   enum { MAY_EXECUTE = 1 };
   program = text_copy(path);
   start_process = SYSTEM_CALL(faccessat, AT_FDCWD, path, MAY_EXECUTE) == 0 ? start_as_child : NULL;
}

void image_symbols_start_analyser_through(Bool (*start)(Int socket))
{
   image_symbols_rest();
   start_process = start;
}

static Bool open_connection(void)
{
   Int ends[2];
   if (socket_stream_pair(ends) < 0)
      return False;
   our_end = ends[0];
   Bool is_started = start_process(ends[1]);
   descriptor_close(&ends[1]);
   return is_started;
}

static void close_connection(void)
{
   descriptor_close(&our_end);
   if (child > 0)
      SYSTEM_CALL(kill, child, SIGKILL);
   while (child > 0 && SYSTEM_CALL(wait4, child) == -EINTR)
      continue;
   child = 0;
}

static Bool send_line(const HChar* line)
{
   return socket_send(our_end, line, strlen(line), NO_DESCRIPTOR);
}

static Long receive(HChar* bytes, SizeT capacity)
{
   SocketState state = socket_await(our_end, 1000);
   if (!state.has_message && !state.has_hung_up)
      return 0;
   long length = SYSTEM_CALL(read, our_end, bytes, capacity);
   return length > 0 ? length : -1;
}

static void warn(const HChar* line)
{
   if (options_allow_remarks())
      host_log("%s", line);
}

Connection* analyser_connection(void)
{
   static const Transport transport = {open_connection, close_connection, send_line, receive, warn};
   connection.transport = &transport;
   return &connection;
}

HChar* analyser_exchange(const HChar* request)
{
   return start_process ? connection_exchange(analyser_connection(), request) : NULL;
}

void image_symbols_rest(void)
{
   connection_rest(analyser_connection());
}

void analyser_forget(void)
{
   connection = (Connection){0};
   our_end = NO_DESCRIPTOR;
   child = 0;
}
