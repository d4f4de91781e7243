// SPDX-License-Identifier: GPL-2.0-or-later
// What memlab-inspector makes a thread of the program call. That thread is outside the allocator and the
// loader.

#ifdef __x86_64__

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>

#include "common/system/attach_request.h"
#include "common/system/calls.h"
#include "common/system/descriptors.h"
#include "core/support/text.h"
#include "native/attaching/redirection.h"

#define EXPORTED __attribute__((visibility("default")))

EXPORTED void memlab_attach(AttachRequest* request);

static Bool has_peer(Int socket)
{
   struct pollfd state = {socket};
   return SYSTEM_CALL(ppoll, &state, 1, &(struct timespec){0}) == 0;
}

// The inspector closes its end after a refusal, and that stops a recording which has begun.
static const HChar* attach(const HChar* options)
{
   Int pair[2] = {-1, -1};
   if (SYSTEM_CALL(socketpair, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) != 0)
      return "it cannot open a socket; it may have no descriptor left";
   SYSTEM_CALL(close, pair[1]);
   const HChar* refusal = has_peer(pair[0]) ? redirection_prepare() : "memlab could not take over its socket";
   if (refusal) {
      SYSTEM_CALL(close, pair[0]);
      return refusal;
   }
   return redirection_begin(&(Attachment){options, pair[0], redirection_end});
}

void memlab_attach(AttachRequest* request)
{
   Int programs_errno = errno;
   kernel_forbids_mincore |= request->forbids_mincore;
   const HChar* refusal = attach(request->options);
   text_format(request->refusal, sizeof request->refusal, "%s", refusal ? refusal : "");
   errno = programs_errno;
}

#else

// A source file must not be empty.
typedef int AttachingIsForAmd64Only;

#endif
