// SPDX-License-Identifier: GPL-2.0-or-later
// The halter's side of a halt.
//
// A halted thread may hold a lock that another needs to finish its hook, as one in fork does. So a round that
// makes no progress ends, and the next one has more patience. A thread that does not take the signal at all
// is awaited between rounds, while the others run.

#include "native/halting/halting.h"

#include <errno.h>
#include <linux/futex.h>

#include "common/system/calls.h"
#include "common/system/descriptors.h"
#include "image/runtime/runtime.h"
#include "native/halting/carrying_on.h"
#include "native/halting/noted_calls.h"
#include "native/halting/round.h"
#include "native/halting/signal.h"
#include "native/halting/tasks.h"
#include "native/halting/timeouts.h"

enum {
   FIRST_PATIENCE_MS = 25,
   LAST_PATIENCE_MS = 800,
   SILENCE_MS = 3000, // for a thread that does not take the signal
   LOOK_MS = 1,
   NS_PER_MS = 1000000,
};

// The result of a round that may be tried again.
static const HChar is_stuck[] = "a thread stays inside the allocator";

// It has not taken our last signal. Another would only pile up.
static Task silent_thread;

typedef struct {
   const Halt* halt;
   Int number;
   UInt next_seat; // threads are listed in the same order each time
   const HChar* failure;
} Attempt;

static Bool is_in_state(const Attempt* attempt, const Seat* seat, SeatState state)
{
   return LOAD(seat->state) == SEAT_STATE(attempt->number, state);
}

static Bool add_seat(Task task, void* context)
{
   Attempt* attempt = context;
   if (task.tid == attempt->halt->stranger)
      return True;
   for (UInt i = 0; i < the_round.n_seats; i++) {
      UInt index = (attempt->next_seat + i) % the_round.n_seats;
      if (the_round.seats[index].task.listed == task.listed) {
         attempt->next_seat = index + 1;
         return True;
      }
   }
   ThreadName name = {{0}};
   TaskState state = task_state(attempt->halt->process, task, &name);
   if (state == TASK_STOPPED)
      attempt->failure = "the program is stopped";
   else if (the_round.n_seats == MAX_SEATS)
      attempt->failure = "the program has too many threads";
   if (attempt->failure)
      return False;
   the_round.seats[the_round.n_seats] =
      (Seat){task, SEAT_STATE(attempt->number, state == TASK_ALIVE ? SEAT_NEW : SEAT_VACATED), name};
   ADD(the_round.n_seats, 1);
   return True;
}

static void list_threads(Attempt* attempt)
{
   if (!tasks_visit(attempt->halt->process, add_seat, attempt) && !attempt->failure)
      attempt->failure = "the program's threads cannot be listed";
}

static Bool settle(const Attempt* attempt, Seat* seat, SeatState state)
{
   if (!change_state(
          &seat->state, SEAT_STATE(attempt->number, SEAT_ASKED), SEAT_STATE(attempt->number, state)))
      return False;
   ADD(the_round.n_missing, -1);
   return True;
}

static Bool seat_bystander(const Attempt* attempt, Seat* seat)
{
   for (UInt i = 0; i < LOAD(the_round.n_bystanders); i++) {
      Bystander* bystander = &the_round.bystanders[i];
      if (LOAD(bystander->tid) != seat->task.tid ||
         !change_state(&bystander->state, BYSTANDER_FREE, BYSTANDER_HELD))
         continue;
      // Another thread may have taken that place just before we held it.
      if (bystander->tid == seat->task.tid && settle(attempt, seat, SEAT_TAKEN)) {
         seat->presence = bystander->presence;
         return True;
      }
      STORE(bystander->state, BYSTANDER_FREE);
   }
   return False;
}

static void ask(Attempt* attempt, UInt index)
{
   Seat* seat = &the_round.seats[index];
   if (!is_in_state(attempt, seat, SEAT_NEW))
      return;
   ADD(the_round.n_missing, 1);
   STORE(seat->state, SEAT_STATE(attempt->number, SEAT_ASKED));
   if (seat_bystander(attempt, seat))
      return;
   seat->sighting = task_sighting(attempt->halt->process, seat->task);
   long result = signal_send(attempt->halt->pid, seat->task.tid, (Int)index);
   if (result == -ESRCH)
      settle(attempt, seat, SEAT_VACATED);
   else if (result < 0)
      attempt->failure = result == -EAGAIN ? "the user has too many signals pending"
                                           : "memlab may not send a signal to the program";
}

static void look_for(Attempt* attempt, Seat* seat, Bool looks_closely)
{
   if (!is_in_state(attempt, seat, SEAT_ASKED) || seat_bystander(attempt, seat))
      return;
   if (SYSTEM_CALL(tgkill, attempt->halt->pid, seat->task.tid, 0) == -ESRCH ||
      (looks_closely && task_state(attempt->halt->process, seat->task, &seat->name) == TASK_WITHOUT_CODE))
      settle(attempt, seat, SEAT_VACATED);
}

// `n_missing` only saves looking. A thread of an earlier round may still change it.
static UInt count_missing(const Attempt* attempt)
{
   UInt count = 0;
   for (UInt i = 0; i < the_round.n_seats; i++)
      count += !is_in_state(attempt, &the_round.seats[i], SEAT_TAKEN) &&
         !is_in_state(attempt, &the_round.seats[i], SEAT_VACATED);
   return count;
}

static void wait_for_answers(Attempt* attempt, UInt patience_ms)
{
   UInt n_idle_looks = 0;
   for (UInt missing = count_missing(attempt); missing > 0 && !attempt->failure;) {
      SYSTEM_CALL(futex, &the_round.n_missing, FUTEX_WAIT_PRIVATE, missing,
         (&(TimeoutValue){{0, LOOK_MS * NS_PER_MS}}));
      UInt before = missing;
      if ((missing = count_missing(attempt)) < before) {
         n_idle_looks = 0;
         continue;
      }
      STORE(the_round.n_missing, missing);
      for (UInt i = 0; i < the_round.n_seats; i++)
         look_for(attempt, &the_round.seats[i], i == 0);
      if (++n_idle_looks * LOOK_MS > patience_ms)
         attempt->failure = is_stuck;
   }
}

static void end_round(Int number)
{
   for (UInt i = 0; i < LOAD(the_round.n_bystanders); i++)
      change_state(&the_round.bystanders[i].state, BYSTANDER_HELD, BYSTANDER_FREE);
   round_end(number);
}

// Only a thread that is not halted yet can make another, so the list is whole once it shows no new one.
static const HChar* try_round(const Halt* halt, UInt patience_ms)
{
   Attempt attempt = {halt, (Int)(LOAD(the_round.number) | 1)};
   STORE(the_round.n_seats, 0);
   STORE(the_round.n_missing, 0);
   STORE(the_round.halter, (Int)SYSTEM_CALL(gettid));
   list_threads(&attempt);
   STORE(the_round.number, attempt.number);
   if (LOAD(the_round.n_forbidding))
      attempt.failure = "the program is calling exec";
   // Without a handler, the signal would kill.
   else if (!attempt.failure && !tasks_handle_our_signal(halt->process))
      attempt.failure = "the program has removed the handler of memlab's signal";
   for (UInt n_asked = 0; !attempt.failure && n_asked < the_round.n_seats;) {
      // The first thread comes last, so that it gets the program's signals for as long as any thread does.
      for (UInt i = the_round.n_seats; !attempt.failure && i-- > n_asked;)
         ask(&attempt, i);
      n_asked = the_round.n_seats;
      wait_for_answers(&attempt, patience_ms);
      if (!attempt.failure)
         list_threads(&attempt);
   }
   if (!attempt.failure && runtime_is_locked())
      attempt.failure = is_stuck;
   if (attempt.failure)
      end_round(attempt.number);
   return attempt.failure;
}

static Bool is_bystander(Int tid)
{
   for (UInt i = 0; i < LOAD(the_round.n_bystanders); i++)
      if (LOAD(the_round.bystanders[i].tid) == tid && LOAD(the_round.bystanders[i].state) == BYSTANDER_FREE)
         return True;
   return False;
}

static Bool takes_signal(const Halt* halt, Task task, ULong deadline)
{
   ThreadName name;
   while (!is_bystander(task.tid) && task_has_our_signal_pending(halt->process, task) &&
      task_state(halt->process, task, &name) != TASK_WITHOUT_CODE) {
      silent_thread = task;
      if (monotonic_ns() > deadline)
         return False;
      kernel_sleep_us(LOOK_MS * 1000);
   }
   silent_thread = (Task){0};
   return True;
}

static Bool stragglers_take_signal(const Halt* halt, ULong deadline)
{
   for (UInt i = 0; i < the_round.n_seats; i++)
      if (LOAD(the_round.seats[i].state) == SEAT_STATE(LOAD(the_round.number) - 1, SEAT_ASKED) &&
         !takes_signal(halt, the_round.seats[i].task, deadline))
         return False;
   return True;
}

static const HChar* blame_silent_thread(void)
{
   static HChar text[128];
   text_format(text, sizeof text,
      "thread %d does not take signals. It blocks them all, or is stuck in the kernel", silent_thread.tid);
   return text;
}

static Int compare_threads(const void* a, const void* b)
{
   return COMPARE(((const ImageThread*)a)->tid, ((const ImageThread*)b)->tid);
}

static void collect_threads(Halt* halt)
{
   for (UInt i = 0; i < the_round.n_seats; i++) {
      const Seat* seat = &the_round.seats[i];
      if (seat->state != SEAT_STATE(the_round.number, SEAT_TAKEN))
         continue;
      ImageThread thread = {seat->task.tid, seat->presence.number, seat->name};
      thread.thread_pointer = seat->presence.thread_pointer;
      thread.signal_stack = seat->presence.signal_stack;
      context_to_thread(seat->presence.context, &thread);
      vector_push(&halt->threads, thread);
   }
   vector_sort(&halt->threads, compare_threads);
}

static void tell_of_cut_calls(void)
{
   static Bool has_told;
   if (!has_told && LOAD(n_calls_left_cut) > 0) {
      host_log(
         "A checkpoint made a system call of the program fail with EINTR, as memlab could not tell which "
         "call it was.\n");
      has_told = True;
   }
}

const HChar* halt_threads(Halt* halt)
{
   tell_of_cut_calls();
   // The last halter may have been killed in its round. A number that is even belongs to no round.
   end_round((Int)(LOAD(the_round.number) | 1));
   ULong deadline = monotonic_ns() + (ULong)SILENCE_MS * NS_PER_MS;
   if (silent_thread.tid && !takes_signal(halt, silent_thread, 0))
      return blame_silent_thread();
   for (UInt patience_ms = FIRST_PATIENCE_MS;; patience_ms *= 2) {
      const HChar* failure = try_round(halt, patience_ms);
      if (!failure)
         collect_threads(halt);
      if (failure != is_stuck)
         return failure;
      if (!stragglers_take_signal(halt, deadline))
         return blame_silent_thread();
      if (patience_ms >= LAST_PATIENCE_MS)
         return is_stuck;
      kernel_sleep_us(patience_ms * 1000 / 4);
   }
}

void resume_threads(Halt* halt)
{
   end_round(LOAD(the_round.number));
   vector_for_each (thread, &halt->threads)
      vector_free(&thread->vectors);
   vector_free(&halt->threads);
}
