// SPDX-License-Identifier: GPL-2.0-or-later
// What memlab-inspector makes a thread of the program call. That thread is outside the allocator and the
// loader.

#ifdef __x86_64__

#include <errno.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "common/system/attach_request.h"
#include "common/system/calls.h"
#include "common/system/descriptors.h"
#include "core/support/text.h"
#include "image/runtime/runtime.h"
#include "native/attaching/redirection.h"
#include "native/hooks/real.h"

#define EXPORTED __attribute__((visibility("default")))

EXPORTED void memlab_attach(AttachRequest* request);

extern UChar __bss_start[] __attribute__((visibility("hidden"))); // NOLINT(bugprone-reserved-identifier)
extern UChar _end[] __attribute__((visibility("hidden")));        // NOLINT(bugprone-reserved-identifier)

enum { PAGE = 4096 };

static Bool has_peer(Int socket)
{
   struct pollfd state = {socket};
   return SYSTEM_CALL(ppoll, &state, 1, &(struct timespec){0}) == 0;
}

// After mlockall(MCL_FUTURE) the kernel will not empty a new page. Under a seccomp filter we leave our memory
// locked, as the filter may kill for munlock.
static Bool should_unlock_own_memory(void)
{
   long page = SYSTEM_CALL(mmap, 0, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1);
   if (system_call_failed(page))
      return False;
   Bool is_locked = SYSTEM_CALL(madvise, page, 1, MADV_DONTNEED) == -EINVAL;
   SYSTEM_CALL(munmap, page, 1);
   return is_locked && SYSTEM_CALL(prctl, PR_GET_SECCOMP) == 0;
}

// The kernel has filled all their pages when it loaded us. Nothing else of ours runs yet, so a page of zeros
// stays one.
static void unlock_own_variables(void)
{
   static const UChar zeros[PAGE];
   Addr start = ((Addr)__bss_start + PAGE - 1) & -(Addr)PAGE;
   Addr end = (Addr)_end & -(Addr)PAGE;
   SYSTEM_CALL(munlock, start, end - start);
   for (Addr page = start; page < end; page += PAGE)
      if (memcmp((const void*)page, zeros, PAGE) == 0)
         SYSTEM_CALL(madvise, page, PAGE, MADV_DONTNEED);
}

static void stay_unlocked(void)
{
   static Bool has_run;
   runtime.program_locks_memory = should_unlock_own_memory();
   if (runtime.program_locks_memory && !has_run && !real.is_bound)
      unlock_own_variables();
   has_run = True;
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
   // Inspectors take turns, but a thread goes on with this call after its inspector was killed.
   static Bool is_busy;
   Int programs_errno = errno;
   const HChar* refusal = "it is being recorded already";
   if (!__atomic_exchange_n(&is_busy, True, __ATOMIC_ACQUIRE)) {
      kernel_forbids_mincore |= request->forbids_mincore;
      stay_unlocked();
      refusal = attach(request->options);
      __atomic_store_n(&is_busy, False, __ATOMIC_RELEASE);
   }
   text_format(request->refusal, sizeof request->refusal, "%s", refusal ? refusal : "");
   errno = programs_errno;
}

#else

// A source file must not be empty.
typedef int AttachingIsForAmd64Only;

#endif
