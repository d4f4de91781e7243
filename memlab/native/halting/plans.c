// SPDX-License-Identifier: GPL-2.0-or-later
// Decides how a system call that was cut short goes on.
//
// Our handler has SA_RESTART, so the kernel itself makes most calls again. These are the ones that it does
// not.

#include "native/halting/plans.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <time.h>

#include "common/system/calls.h"
#include "common/system/descriptors.h"
#include "native/halting/call_numbers.h"
#include "native/halting/noted_calls.h"

// What a call does with its descriptor.
typedef struct {
   short events;
   signed char flags_argument; // -1 if it has none
   enum { BYTES_NONE, BYTES_PLAIN, BYTES_VECTOR, BYTES_MESSAGE, BYTES_OF_FILE } bytes;
} Traffic;

static Traffic traffic_of(long number)
{
   switch (number) {
   case __NR_write:
      return (Traffic){POLLOUT, -1, BYTES_PLAIN};
   case __NR_writev:
      return (Traffic){POLLOUT, -1, BYTES_VECTOR};
   case __NR_send:
   case __NR_sendto:
      return (Traffic){POLLOUT, 3, BYTES_PLAIN};
   case __NR_sendmsg:
      return (Traffic){POLLOUT, 2, BYTES_MESSAGE};
   case __NR_sendfile:
   case __NR_sendfile64:
      return (Traffic){POLLOUT, -1, BYTES_OF_FILE};
   case __NR_recv:
   case __NR_recvfrom:
      return (Traffic){POLLIN, 3, BYTES_PLAIN};
   case __NR_recvmsg:
      return (Traffic){POLLIN, 2, BYTES_MESSAGE};
   case __NR_connect:
   case __NR_sendmmsg:
      return (Traffic){POLLOUT, -1};
   case __NR_read:
   case __NR_readv:
   case __NR_accept:
   case __NR_accept4:
   case __NR_recvmmsg:
   case __NR_recvmmsg_time64:
      return (Traffic){POLLIN, -1};
   default:
      return (Traffic){0, -1};
   }
}

static long flags_of(const SystemCall* call)
{
   Traffic traffic = traffic_of(call->number);
   return traffic.flags_argument < 0 ? 0 : (Int)call->arguments[traffic.flags_argument];
}

static Bool read_socket_option(long socket, Int name, void* value, socklen_t size)
{
   return SYSTEM_CALL(getsockopt, socket, SOL_SOCKET, name, value, &size) == 0;
}

// Nothing tells how long the call has waited already, so the timeout counts from now.
static ULong socket_deadline(long socket, short events)
{
   enum { RECEIVE_TIMEOUT = 20, SEND_TIMEOUT = 21 }; // their forms with a `long` for the seconds
   TimeoutValue value = {{0}};
   read_socket_option(socket, events == POLLIN ? RECEIVE_TIMEOUT : SEND_TIMEOUT, &value, sizeof value.narrow);
   return value.narrow[0] || value.narrow[1] ? timeout_deadline(TIMEOUT_TIMEVAL, (long)&value, monotonic_ns())
                                             : NO_DEADLINE;
}

static Bool is_restartable(const SystemCall* call)
{
   switch (call->number) {
   case __NR_nanosleep:
   case __NR_poll:
      return True;
   case __NR_clock_nanosleep:
   case __NR_clock_nanosleep_time64:
      return !(call->arguments[1] & TIMER_ABSTIME);
   case __NR_futex:
   case __NR_futex_time64:
      return call->arguments[3] != 0;
   default:
      return call->number == __NR_restart_syscall;
   }
}

// A program that uses these looks at what its handler did, and only then waits again.
static Bool unblocks_signals(const SystemCall* call)
{
   const long* arguments = call->arguments;
   switch (call->number) {
   case __NR_ppoll:
   case __NR_ppoll_time64:
      return arguments[3] != 0;
   case __NR_epoll_pwait:
   case __NR_epoll_pwait2:
      return arguments[4] != 0;
   case __NR_pselect6:
   case __NR_pselect6_time64:
      return arguments[5] != 0 && *(const long*)arguments[5] != 0;
   default:
      return call->number == __NR_rt_sigsuspend;
   }
}

static Bool always_waits(long number)
{
   return timeout_of(number).form != TIMEOUT_NONE || number == __NR_pause || number == __NR_rt_sigsuspend ||
      number == __NR_clock_nanosleep || number == __NR_clock_nanosleep_time64 || number == __NR_semop ||
      number == __NR_msgsnd || number == __NR_msgrcv || number == __NR_io_uring_enter;
}

static Plan plan_for_interruption(const CutCall* cut)
{
   const SystemCall* call = &cut->call;
   Plan plan = {PLAN_REPEAT, *call, timeout_of(call->number), NO_DEADLINE};
   if (is_restartable(call)) {
      plan.kind = PLAN_RESTART;
      return plan;
   }
   // If the thread was not in the call just before, one of the program's own signals may have ended it. To
   // wait again would then lose that signal.
   if (call->number == __NR_close || (cut->was_seen_elsewhere && unblocks_signals(call)))
      return (Plan){PLAN_NONE};
   if (!cut->has_first_argument && call->number != __NR_pause)
      return (Plan){PLAN_HELPLESS};
   short events = traffic_of(call->number).events;
   if (events && (plan.deadline = socket_deadline(call->arguments[0], events)) != NO_DEADLINE) {
      Int family = AF_UNIX;
      if (call->number == __NR_connect)
         read_socket_option(call->arguments[0], SO_DOMAIN, &family, sizeof family);
      plan.events = events;
      plan.late_result = family == AF_UNIX ? -EAGAIN : -EINPROGRESS;
      return plan;
   }
   ULong start_ns = plan.timeout.is_forgotten && cut->start_ns ? cut->start_ns : monotonic_ns();
   plan.deadline = timeout_deadline(plan.timeout.form, call->arguments[plan.timeout.argument], start_ns);
   return always_waits(call->number) || cut->was_seen_asleep ? plan : (Plan){PLAN_NONE};
}

Bool plan_next_piece(const Plan* plan, SizeT done, SystemCall* call, SizeT* wanted)
{
   const long* arguments = plan->call.arguments;
   Traffic traffic = traffic_of(plan->call.number);
   if (traffic.bytes == BYTES_OF_FILE) {
      *call = plan->call;
      *wanted = call->arguments[3] -= (long)done;
      return done < (SizeT)arguments[3];
   }
   struct iovec single = {(void*)arguments[1], arguments[2]};
   const struct msghdr* message = (const struct msghdr*)arguments[1];
   const struct iovec* pieces = &single;
   SizeT n_pieces = 1;
   if (traffic.bytes != BYTES_PLAIN) {
      pieces = traffic.bytes == BYTES_VECTOR ? (const struct iovec*)arguments[1] : message->msg_iov;
      n_pieces = traffic.bytes == BYTES_VECTOR ? (UInt)arguments[2] : message->msg_iovlen;
   }
   for (; n_pieces > 0 && done >= pieces->iov_len; pieces++, n_pieces--)
      done -= pieces->iov_len;
   if (n_pieces == 0)
      return False;
   *wanted = pieces->iov_len - done;
   long number = traffic.flags_argument < 0 ? __NR_write
      : traffic.events == POLLIN            ? __NR_recvfrom
                                            : __NR_sendto;
   *call = (SystemCall){number,
      {arguments[0], (long)pieces->iov_base + (long)done, (long)*wanted,
         flags_of(&plan->call) & ~MSG_FASTOPEN}};
   return True;
}

// A blocking write stops early only for a signal, a timeout or an error. So does a stream's MSG_WAITALL.
static Plan plan_for_count(const CutCall* cut, long count)
{
   const SystemCall* call = &cut->call;
   Traffic traffic = traffic_of(call->number);
   Plan plan = {PLAN_TRANSFER, *call, .events = traffic.events};
   long fd = call->arguments[0];
   long flags = flags_of(call);
   SystemCall next;
   SizeT wanted;
   if (traffic.bytes == BYTES_NONE || !cut->has_first_argument || (flags & MSG_DONTWAIT) ||
      (traffic.events == POLLIN && !(flags & MSG_WAITALL)) ||
      !plan_next_piece(&plan, count, &next, &wanted) ||
      (descriptor_control((Int)fd, F_GETFL, 0) & O_NONBLOCK))
      return (Plan){PLAN_NONE};
   Int type = SOCK_STREAM;
   read_socket_option(fd, SO_TYPE, &type, sizeof type);
   if (type != SOCK_STREAM || (flags & MSG_PEEK))
      return (Plan){PLAN_NONE};
   plan.deadline = socket_deadline(fd, traffic.events);
   return plan;
}

Plan plan_for(const CutCall* cut, long result)
{
   return result == -EINTR ? plan_for_interruption(cut) : plan_for_count(cut, result);
}
