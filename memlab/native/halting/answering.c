// SPDX-License-Identifier: GPL-2.0-or-later
// The threads' side of a halt.

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>

#include "common/system/calls.h"
#include "native/halting/carrying_on.h"
#include "native/halting/halting.h"
#include "native/halting/round.h"
#include "native/halting/signal.h"
#include "native/halting/timeouts.h"
#include "native/halting/window.h"
#include "native/threads/threads.h"

// A signal's value is the index of a seat, or this.
enum { FROM_LEAVING_HOOK = -1 };

Round the_round;
void (*halting_on_timer)(const siginfo_t* info, const ucontext_t* context);
void (*halting_after_park)(void);

static SignalHandler glibc_handler;
static __thread Bystander* own_bystander;
static __thread UInt last_seat; // the index that our last signal brought

void round_end(Int number)
{
   if (change_state((UInt*)&the_round.number, number, number + 1U))
      SYSTEM_CALL(futex, &the_round.number, FUTEX_WAKE_PRIVATE, INT_MAX);
}

// Nobody collects the companion's status, so it stays a zombie, and kill would still find it. But the kernel
// refuses a lock whose owner has exited.
static Bool has_exited(Int tid)
{
   return SYSTEM_CALL(futex, &tid, FUTEX_TRYLOCK_PI_PRIVATE) == -ESRCH;
}

static void wait_for_end(Int number)
{
   while (number % 2 && LOAD(the_round.number) == number) {
      TimeoutValue second = {{1, 0}};
      if (SYSTEM_CALL(futex, &the_round.number, FUTEX_WAIT_PRIVATE, number, &second) == -ETIMEDOUT &&
         has_exited(LOAD(the_round.halter)))
         round_end(number);
   }
}

// The kernel gives a signal for the process to its first thread if it can, and programs count on that. It
// could not during the halt, so the others let that thread go first.
static void defer_to_first_thread(const ucontext_t* context)
{
   enum { N_PAUSES = 20, MOST_PAUSES = 2000, PAUSE_NS = 500000 };
   SignalSet blocked = context_blocked(context) | SIGNAL_BIT(OUR_SIGNAL);
   UInt n_left = N_PAUSES;
   for (UInt i = 0; i < MOST_PAUSES && n_left > 0 && (signals_pending() & ~blocked); i++) {
      SYSTEM_CALL(ppoll, NULL, 0, (&(TimeoutValue){{0, PAUSE_NS}}));
      n_left -= !LOAD(the_round.first_thread_is_halted);
   }
}

static Presence own_presence(const ucontext_t* context, const stack_t* signal_stack)
{
   return (Presence){context, own_thread_pointer(), (Addr)signal_stack->ss_sp,
      this_thread.thread ? this_thread.thread->number + 1 : 0};
}

static Seat* find_seat(Int tid, UInt likely)
{
   UInt n_seats = LOAD(the_round.n_seats);
   for (UInt i = 0; i < n_seats; i++)
      if (the_round.seats[(likely + i) % n_seats].task.tid == tid)
         return &the_round.seats[(likely + i) % n_seats];
   return NULL;
}

static void halt_here(const ucontext_t* context)
{
   Int number = LOAD(the_round.number);
   if (number % 2 == 0)
      return;
   if (thread_is_in_hook()) {
      this_thread.must_park = True;
      return;
   }
   Int tid = (Int)SYSTEM_CALL(gettid);
   Seat* seat = find_seat(tid, last_seat);
   if (!seat || !change_state(&seat->state, SEAT_STATE(number, SEAT_ASKED), SEAT_STATE(number, SEAT_FILLING)))
      return;
   seat->presence = own_presence(context, &context->uc_stack);
   if (tid == the_round.pid)
      STORE(the_round.first_thread_is_halted, True);
   STORE(seat->state, SEAT_STATE(number, SEAT_TAKEN));
   if (ADD(the_round.n_missing, -1) == 0)
      SYSTEM_CALL(futex, &the_round.n_missing, FUTEX_WAKE_PRIVATE, 1);
   wait_for_end(number);
   if (tid == the_round.pid)
      STORE(the_round.first_thread_is_halted, False);
   else
      defer_to_first_thread(context);
}

static Sighting own_sighting(void)
{
   const Seat* seat = &the_round.seats[last_seat % MAX_SEATS];
   return seat->task.tid == SYSTEM_CALL(gettid) ? seat->sighting : (Sighting){SIGHTING_NONE};
}

static NEVER_INLINE void answer(ucontext_t* context)
{
   Sighting sighting = own_sighting();
   carry_on(context, &sighting, halt_here);
}

static void on_signal(Int number, siginfo_t* info, void* context)
{
   if (info->si_code == SI_TIMER) {
      if (halting_on_timer)
         halting_on_timer(info, context);
      window_leave_if_inside(context);
      // Before Linux 5.10, and 5.16 on arm64, a timer of CPU time may also fire inside a system call.
      carry_on(context, &(Sighting){SIGHTING_AWAKE}, halt_here);
   } else if (info->si_code != SI_QUEUE) {
      if (glibc_handler)
         glibc_handler(number, info, context);
   } else if (info->si_value.sival_int == FROM_LEAVING_HOOK) {
      halt_here(context);
   } else {
      last_seat = info->si_value.sival_int;
      window_leave_if_inside(context);
      answer(context);
   }
}

void halting_claim_signal(void)
{
   if (!the_round.pid)
      the_round.pid = (Int)SYSTEM_CALL(getpid);
   signal_set_handler(on_signal, &glibc_handler);
}

void halting_after_fork(void)
{
   the_round.number += the_round.number % 2 != 0;
   the_round.pid = (Int)SYSTEM_CALL(getpid);
   the_round.n_forbidding = 0;
   the_round.first_thread_is_halted = False;
   for (UInt i = 0; i < the_round.n_bystanders; i++)
      the_round.bystanders[i].state = BYSTANDER_NONE;
   own_bystander = NULL;
}

// A signal is the simplest way to get all registers.
void halting_park(void)
{
   if (LOAD(the_round.number) % 2)
      signal_send(the_round.pid, (Int)SYSTEM_CALL(gettid), FROM_LEAVING_HOOK);
   void (*after)(void) = LOAD(halting_after_park);
   if (after)
      after();
}

void halting_stand_aside(const ucontext_t* context)
{
   UInt index = 0;
   while (!change_state(&the_round.bystanders[index].state, BYSTANDER_NONE, BYSTANDER_FILLING))
      index = (index + 1) % MAX_BYSTANDERS;
   for (UInt count; (count = LOAD(the_round.n_bystanders)) <= index;)
      change_state(&the_round.n_bystanders, count, index + 1);
   own_bystander = &the_round.bystanders[index];
   own_bystander->tid = (Int)SYSTEM_CALL(gettid);
   stack_t signal_stack = {0};
   SYSTEM_CALL(sigaltstack, NULL, &signal_stack);
   own_bystander->presence = own_presence(context, &signal_stack);
   STORE(own_bystander->state, BYSTANDER_FREE);
}

void halting_come_back(void)
{
   while (own_bystander && !change_state(&own_bystander->state, BYSTANDER_FREE, BYSTANDER_NONE)) {
      wait_for_end(LOAD(the_round.number));
      if (has_exited(LOAD(the_round.halter)))
         STORE(own_bystander->state, BYSTANDER_FREE);
   }
   own_bystander = NULL;
}

// A child of vfork shares our memory, but no signal goes to it, and it never returns from an exec that works.
static Bool is_in_program(void)
{
   return SYSTEM_CALL(getpid) == the_round.pid;
}

void halting_forbid(void)
{
   if (!is_in_program())
      return;
   ADD(the_round.n_forbidding, 1);
   // A signal that is still pending would kill the next program, so it is taken now.
   SignalSet blocked = signals_block(~SIGNAL_BIT(OUR_SIGNAL));
   wait_for_end(LOAD(the_round.number));
   signals_block(blocked);
}

void halting_allow(void)
{
   if (is_in_program())
      ADD(the_round.n_forbidding, -1);
}
