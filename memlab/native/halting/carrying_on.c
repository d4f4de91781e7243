// SPDX-License-Identifier: GPL-2.0-or-later
// Finishes a system call that our signal has cut short, so that the program notices nothing.

#include "native/halting/carrying_on.h"

#include <errno.h>
#include <linux/futex.h>
#include <poll.h>
#include <signal.h>

#include "common/system/calls.h"
#include "core/support/word_map.h"
#include "native/halting/call_numbers.h"
#include "native/halting/noted_calls.h"
#include "native/halting/plans.h"
#include "native/halting/signal.h"
#include "native/halting/window.h"

UInt n_calls_left_cut;

typedef struct {
   const ucontext_t* context;
   void (*halt)(const ucontext_t* context);
} Carrier;

// A signal of the program that came during the halt would have ended the call. This lets its handler run, and
// tells whether one did. Another thread may take the signal first.
static Bool runs_handler(const Carrier* carrier)
{
   SignalSet blocked = context_blocked(carrier->context);
   while (signals_pending() & ~blocked) {
      TimeoutValue no_time = {{0}};
      Outcome outcome = window_call(carrier->context, ALL_SIGNALS,
         &(SystemCall){__NR_ppoll, {0, 0, (long)&no_time, (long)&blocked, sizeof blocked}});
      if (!outcome.was_cut)
         return outcome.result == -EINTR;
      carrier->halt(carrier->context);
   }
   return False;
}

static Outcome attempt(const Carrier* carrier, const SystemCall* call)
{
   if (runs_handler(carrier))
      return (Outcome){-EINTR};
   Outcome outcome = window_call(carrier->context, context_blocked(carrier->context), call);
   if (outcome.was_cut)
      carrier->halt(carrier->context);
   return outcome;
}

static Bool must_retry(Outcome outcome)
{
   return outcome.was_cut && outcome.result == -EINTR;
}

// Gives 0 once the plan's descriptor is ready, -ETIME at its deadline, or -EINTR.
static long wait_until_ready(const Carrier* carrier, const Plan* plan)
{
   for (;;) {
      TimeoutValue left;
      struct pollfd wanted = {(Int)plan->call.arguments[0], plan->events};
      long timeout =
         plan->deadline == NO_DEADLINE ? 0 : timeout_argument(TIMEOUT_TIMESPEC, plan->deadline, &left);
      Outcome outcome = attempt(carrier, &(SystemCall){__NR_ppoll, {(long)&wanted, 1, timeout}});
      if (!must_retry(outcome))
         return outcome.result == -EINTR ? -EINTR : outcome.result == 0 ? -ETIME : 0;
   }
}

static long transfer_rest(const Carrier* carrier, const Plan* plan, long done)
{
   SystemCall call;
   SizeT wanted;
   while (plan_next_piece(plan, done, &call, &wanted) && wait_until_ready(carrier, plan) == 0) {
      Outcome outcome = attempt(carrier, &call);
      if (must_retry(outcome))
         continue;
      done += MAX_OF(outcome.result, 0);
      if (outcome.result <= 0 || ((SizeT)outcome.result < wanted && !outcome.was_cut))
         break;
   }
   return done;
}

// The call may be cut short again, this time after some bytes.
static long finish(const Carrier* carrier, const Plan* plan, Outcome outcome)
{
   if (!outcome.was_cut || outcome.result <= 0)
      return outcome.result;
   Plan rest = plan_for(&(CutCall){plan->call, True}, outcome.result);
   rest.deadline = MIN_OF(rest.deadline, plan->deadline);
   return rest.kind == PLAN_TRANSFER ? transfer_rest(carrier, &rest, outcome.result) : outcome.result;
}

static long repeat(const Carrier* carrier, const Plan* plan)
{
   SystemCall call = plan->call;
   Timeout timeout = plan->timeout;
   Bool is_timed = timeout.form != TIMEOUT_NONE && plan->deadline != NO_DEADLINE;
   TimeoutValue left;
   Outcome outcome;
   do {
      long waited = plan->events ? wait_until_ready(carrier, plan) : 0;
      if (waited)
         return waited == -ETIME ? plan->late_result : waited;
      if (is_timed)
         call.arguments[timeout.argument] = timeout_argument(timeout.form, plan->deadline, &left);
      outcome = attempt(carrier, &call);
      // A socket can look ready and still make the call wait, as one that is not connected yet does.
      if (plan->events && must_retry(outcome) && monotonic_ns() > plan->deadline)
         return plan->late_result;
   } while (must_retry(outcome));
   if (is_timed && !timeout.is_forgotten)
      timeout_write_back(timeout.form, plan->call.arguments[timeout.argument], &left);
   return finish(carrier, plan, outcome);
}

static long restart(const Carrier* carrier, const Plan* plan)
{
   Outcome outcome;
   do
      outcome = attempt(carrier, &(SystemCall){__NR_restart_syscall});
   while (must_retry(outcome));
   // An emulator lacks the call. And if the process was stopped during the halt, the kernel has kept the
   // halt's own wait instead, which is over.
   Bool is_futex = plan->call.number == __NR_futex || plan->call.number == __NR_futex_time64;
   if (outcome.result != -ENOSYS && (outcome.result != -EAGAIN || is_futex))
      return outcome.result;
   return is_futex ? 0 : -EINTR;
}

// These are made again even after a handler that lacks SA_RESTART.
static Bool ignores_handlers(const SystemCall* call)
{
   Int operation = (Int)call->arguments[1] & FUTEX_CMD_MASK;
   Bool is_futex = call->number == __NR_futex || call->number == __NR_futex_time64;
   return call->number == __NR_clone || call->number == __NR_clone3 || call->number == __NR_execve ||
      (is_futex && operation != FUTEX_WAIT && operation != FUTEX_WAIT_BITSET);
}

// Without us, such a signal would have ended the call. Now its handler would run just before the call
// instead.
static void end_rewound_call_for_signal(const Carrier* carrier, ucontext_t* context)
{
   SignalSet pending = signals_pending() & ~context_blocked(context);
   if (!signals_have_handler_that_interrupts(pending) || !runs_handler(carrier))
      return;
   CONTEXT_IP(context) += context_call_length(context);
   CONTEXT_RESULT(context) = -EINTR;
}

// On a busy machine, the next halt may find the thread before it is back in the call.
static Bool is_before_sleeping_call(const ucontext_t* context, const Sighting* sighting)
{
   static __thread UWord last_place; // a hash, since this is a root
   long arguments[N_CALL_ARGUMENTS];
   context_call_arguments(context, arguments);
   UWord place = ~(UWord)hash_step(hash_step(CONTEXT_IP(context), CONTEXT_SP(context)), arguments[0]);
   Bool is_before =
      cut_call_was_rewound(context, sighting) ? !ignores_handlers(&sighting->call) : place == last_place;
   last_place = is_before ? place : 0;
   return is_before;
}

static Plan make_plan(const ucontext_t* context, const Sighting* sighting)
{
   long result = (long)CONTEXT_RESULT(context);
   CutCall cut;
   if ((result != -EINTR && result <= 0) || !context_follows_system_call(context))
      return (Plan){PLAN_NONE};
   if (!cut_call_identify(context, sighting, &cut))
      return (Plan){result == -EINTR ? PLAN_HELPLESS : PLAN_NONE};
   return plan_for(&cut, result);
}

void carry_on(ucontext_t* context, const Sighting* sighting, void (*halt)(const ucontext_t* context))
{
   Carrier carrier = {context, halt};
   // The sighting is gone after the halt, and deadlines count from before it.
   Plan plan = make_plan(context, sighting);
   Bool was_rewound = is_before_sleeping_call(context, sighting);
   halt(context);
   if (plan.kind == PLAN_RESTART)
      CONTEXT_RESULT(context) = restart(&carrier, &plan);
   else if (plan.kind == PLAN_REPEAT)
      CONTEXT_RESULT(context) = repeat(&carrier, &plan);
   else if (plan.kind == PLAN_TRANSFER)
      CONTEXT_RESULT(context) = transfer_rest(&carrier, &plan, (long)CONTEXT_RESULT(context));
   else if (plan.kind == PLAN_HELPLESS)
      __atomic_fetch_add(&n_calls_left_cut, 1, __ATOMIC_RELAXED);
   else if (was_rewound)
      end_rewound_call_for_signal(&carrier, context);
}
