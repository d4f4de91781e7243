// SPDX-License-Identifier: GPL-2.0-or-later
// The connection to memlab-analyser, which runs only while it is needed.

#include "symbols/analyser.h"

#include "platform/analyser_process.h"
#include "platform/sockets.h"
#include "core/support/vector.h"
#include "setup/options.h"

#include "pub_tool_libcproc.h"

enum {
   MAX_FAILURES = 3,
   LONGEST_WAIT_MS = 30000,
   LONGEST_REQUEST = 2 * VKI_PATH_MAX,
   LONGEST_ANSWER = 16 << 20
};

static Int connection = NO_DESCRIPTOR;
static Bool (*start_process)(Int socket) = analyser_process_start;
static UInt n_failures;
static VECTOR(HChar*) introductions;
static SizeT n_introduced; // to this run of the analyser
static VECTOR(HChar) received;

void analyser_add_object(UInt number, const HChar* build_id, const HChar* path, Bool has_own_types)
{
   HChar line[LONGEST_REQUEST];
   if (VG_(strchr)(path, '\n'))
      return;
   VG_(snprintf)(
      line, sizeof line, "%s\t%u\t%s\t%s\n", has_own_types ? "object" : "runtime", number, build_id, path);
   vector_push(&introductions, VG_(strdup)("memlab.analyser", line));
}

void analyser_rest(void)
{
   descriptor_close(&connection);
   analyser_process_end();
   n_introduced = 0;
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
   connection = descriptor_hide(ends[0]);
   Int theirs = descriptor_hide(ends[1]);
   Bool is_started = connection >= 0 && theirs >= 0 && start_process(theirs);
   descriptor_close(&theirs);
   return is_started;
}

static Bool send_line(const HChar* line)
{
   return socket_send(connection, line, VG_(strlen)(line), NO_DESCRIPTOR);
}

static Bool is_whole_answer(void)
{
   SizeT count = received.count;
   return count > 0 && received.items[count - 1] == '\n' && (count == 1 || received.items[count - 2] == '\n');
}

static Bool receive_answer(void)
{
   UInt started_ms = VG_(read_millisecond_timer)();
   for (received.count = 0; !is_whole_answer();) {
      // The program has waited long enough, and would wait as long for the next answer.
      if (VG_(read_millisecond_timer)() - started_ms > LONGEST_WAIT_MS || received.count > LONGEST_ANSWER) {
         n_failures = MAX_FAILURES;
         return False;
      }
      SocketState state = socket_await(connection, 1000);
      if (!state.has_message && !state.has_hung_up)
         continue;
      vector_reserve(&received, received.count + VKI_PAGE_SIZE);
      Int attached;
      Word length = socket_receive(connection, received.items + received.count, VKI_PAGE_SIZE, &attached);
      if (length <= 0)
         return False;
      received.count += length;
   }
   received.items[received.count - 1] = '\0';
   return True;
}

static Bool exchange(const HChar* request)
{
   if (connection < 0 && !connect())
      return False;
   for (; n_introduced < introductions.count; n_introduced++)
      if (!send_line(introductions.items[n_introduced]))
         return False;
   return send_line(request) && receive_answer();
}

HChar* analyser_exchange(const HChar* request)
{
   if (!analyser_process_is_installed() || n_failures >= MAX_FAILURES)
      return NULL;
   if (exchange(request))
      return received.items;
   analyser_rest();
   if (++n_failures >= MAX_FAILURES && options_allow_remarks())
      VG_(umsg)(
         "Warning: memlab-analyser has failed, so some holders and inlined functions lack their names.\n");
   return NULL;
}
