// SPDX-License-Identifier: GPL-2.0-or-later
// memlab-inspector does the work of `memlab inspect` and `memlab attach`, which run it:
//
//    process PID [OPTION...]           writes a profile to standard output
//    core FILE [OPTION...]             likewise
//    recover FILE                      likewise, from the NAME.live of the native recorder
//    attach PID [OPTION...]            sends the recording's socket over standard output, itself a socket
//
// Each line of standard error is a message for the user. After a failure, the last one is the cause.

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "image/examiner/examiner.h"
#include "image/runtime/command_line.h"
#include "image/runtime/runtime.h"
#include "inspector/attaching/attach.h"
#include "inspector/copying/room.h"
#include "inspector/inspection.h"
#include "inspector/recovery.h"
#include "inspector/target/refusal.h"

static UInt number;
static CoreSources sources;
static const HChar* recorder_options;

static const Option own_options[] = {
   {"--number", OPTION_NUMBER, &number, "0", .high = INT_MAX, .internal = True},
   {"--program", OPTION_TEXT, &sources.program, .internal = True},
   {"--sysroot", OPTION_TEXT, &sources.sysroot, .internal = True},
   {"--recorder-options", OPTION_TEXT, &recorder_options, .internal = True},
   {0},
};

static void give_up(void)
{
   _exit(STATUS_REFUSED);
}

static const HChar* file_beside_us(const HChar* name)
{
   HChar* path = host_alloc(PATH_MAX + strlen(name));
   if (!realpath("/proc/self/exe", path))
      refuse("/proc is not mounted, and memlab needs it");
   memcpy(strrchr(path, '/') + 1, name, strlen(name) + 1);
   return path;
}

// The signal waits while we hold threads, so even the death of `memlab` cuts no step short.
static void set_up(void)
{
   runtime.on_failure = give_up;
   prctl(PR_SET_PDEATHSIG, SIGTERM);
   signal(SIGCHLD, SIG_DFL);
   room_yield_to_others();
   struct rlimit files;
   if (getrlimit(RLIMIT_NOFILE, &files) == 0)
      setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

static void read_options(Int count, HChar** arguments)
{
   Texts words = {0};
   for (Int i = 0; i < count; i++)
      vector_push(&words, arguments[i]);
   command_line_read(&words, (const Option* const[]){own_options, NULL});
   if (!examiner_read_suppressions())
      give_up();
   const HChar* analyser = file_beside_us("memlab-analyser");
   if (access(analyser, X_OK) == 0)
      image_symbols_use_analyser(analyser);
}

static void send_to_caller(Int descriptor)
{
   union {
      struct cmsghdr header;
      UChar room[CMSG_SPACE(sizeof descriptor)];
   } control = {
      .header = {.cmsg_len = CMSG_LEN(sizeof descriptor), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS}};
   memcpy(CMSG_DATA(&control.header), &descriptor, sizeof descriptor);
   struct iovec text = {"ok", 2};
   struct msghdr message = {
      .msg_iov = &text, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof control};
   if (sendmsg(STDOUT_FILENO, &message, MSG_NOSIGNAL) < 0)
      refuse("cannot pass on the recording's socket: %s", strerror(errno));
}

int main(int count, char** arguments)
{
   const HChar* verb = count > 2 ? arguments[1] : "";
   Int pid = count > 2 ? (Int)strtol(arguments[2], NULL, 10) : 0;
   set_up();
   read_options(count - 3, arguments + MIN_OF(count, 3));
   if (text_equals(verb, "process")) {
      inspect_process(pid, number);
   } else if (text_equals(verb, "core")) {
      sources.path = arguments[2];
      inspect_core(&sources, number);
   } else if (text_equals(verb, "attach")) {
      Target target = target_open(pid);
      send_to_caller(
         attach_recorder(&target, file_beside_us("libmemlab.so"), recorder_options ? recorder_options : ""));
   } else if (text_equals(verb, "recover")) {
      recover_profile(arguments[2]);
   } else {
      refuse("memlab-inspector is run by 'memlab inspect' and 'memlab attach'");
   }
   return 0;
}
