// SPDX-License-Identifier: GPL-2.0-or-later
// Hooks on libc's functions that wait. They only make a note, by which a halt can carry the call on.

#include <errno.h>

#include "native/halting/calls.h"
#include "native/halting/noted_calls.h"
#include "native/halting/signal.h"
#include "native/hooks/hooks.h"

// None takes more than six words, and passing on too many does no harm.
typedef long (*Function)(long a, long b, long c, long d, long e, long f);

#define WAITS_WITH_TIMEOUT(X) \
   X(epoll_wait, (Int)d > 0)  \
   X(epoll_pwait, (Int)d > 0) \
   X(epoll_pwait2, d != 0)    \
   X(semtimedop, d != 0)

// On ARM, an interrupted call loses its first argument.
// clang-format off
#define ARM_WAITS(X) \
   X(poll, False) X(__poll_chk, False) X(ppoll, False) X(__ppoll_chk, False) X(select, False) X(pselect, False) \
   X(clock_nanosleep, False) X(semop, False) X(msgsnd, False) X(msgrcv, False) \
   X(write, False) X(writev, False) X(send, False) X(sendto, False) X(sendmsg, False) X(sendfile64, False) \
   X(read, False) X(__read_chk, False) X(readv, False) X(recv, False) X(__recv_chk, False) X(recvfrom, False) \
   X(recvmsg, False) X(sendfile, False) X(accept, False) X(accept4, False) X(connect, False) \
   X(sigsuspend, False)

// A 32-bit program that was built with a time_t of 64 bits calls these instead.
#define TIME_64_WAITS(X) \
   X(__epoll_pwait2_time64, d != 0) X(__semtimedop64, d != 0) X(__ppoll64, False) \
   X(__select64, False) X(__pselect64, False) X(__clock_nanosleep_time64, False) X(__sendmsg64, False) \
   X(__recvmsg64, False)
// clang-format on

#if defined(__aarch64__)
#define OTHER_WAITS(X) ARM_WAITS(X)
#elif defined(__arm__)
#define OTHER_WAITS(X) ARM_WAITS(X) TIME_64_WAITS(X)
#else
#define OTHER_WAITS(X)
#endif

// Their first argument is the set of signals to wait for.
#ifdef __arm__
#define SIGNAL_WAITS(X) X(sigtimedwait, c != 0) X(sigwaitinfo, False) X(__sigtimedwait64, c != 0)
#else
#define SIGNAL_WAITS(X) X(sigtimedwait, c != 0) X(sigwaitinfo, False)
#endif

static Function find_real(Function* real, const HChar* symbol)
{
   if (!__atomic_load_n(real, __ATOMIC_RELAXED))
      __atomic_store_n(real, (Function)hooks_find_real(symbol), __ATOMIC_RELAXED);
   return *real;
}

// A program may ask dlsym for a function that its libc lacks, and get ours.
static long refuse(void)
{
   errno = ENOSYS;
   return -1;
}

#define DEFINE_HOOK_WITH(name, has_timeout, first)                                \
   static Function real_##name;                                                   \
   __attribute__((visibility("default"))) long hook_##name(                       \
      long a, long b, long c, long d, long e, long f) __asm__(#name);             \
   long hook_##name(long a, long b, long c, long d, long e, long f)               \
   {                                                                              \
      if (!find_real(&real_##name, #name))                                        \
         return refuse();                                                         \
      a = (long)(first);                                                          \
      CallNote note = {UNKNOWN_CALL, {a, b}, (has_timeout) ? monotonic_ns() : 0}; \
      call_note_begin(&note);                                                     \
      long result = real_##name(a, b, c, d, e, f);                                \
      call_note_end(&note);                                                       \
      return result;                                                              \
   }

#define DEFINE_HOOK(name, has_timeout) DEFINE_HOOK_WITH(name, has_timeout, a)
#define DEFINE_SIGNAL_HOOK(name, has_timeout) \
   DEFINE_HOOK_WITH(name, has_timeout, without_our_signal((const sigset_t*)a, &(sigset_t){{0}}))

SIGNAL_WAITS(DEFINE_SIGNAL_HOOK)
WAITS_WITH_TIMEOUT(DEFINE_HOOK)
OTHER_WAITS(DEFINE_HOOK)

// The search must not happen in a signal handler, or in the child of a threaded program.
__attribute__((constructor)) static void find_all(void)
{
#define FIND(name, has_timeout) find_real(&real_##name, #name);
   SIGNAL_WAITS(FIND)
   WAITS_WITH_TIMEOUT(FIND)
   OTHER_WAITS(FIND)
}
