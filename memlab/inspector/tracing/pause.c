// SPDX-License-Identifier: GPL-2.0-or-later
// Stops all threads, also those that are born meanwhile, and lets them go.

#include "inspector/tracing/pause.h"

#include "core/support/word_map.h"
#include "inspector/target/refusal.h"

// Gives False if there was no new thread.
static Bool hold_new_threads(const Target* target, Pause* pause, WordMap* known)
{
   SizeT first = pause->tracees.count;
   Bool has_news = False;
   ThreadIds ids = target_list_threads(target);
   vector_for_each (tid, &ids) {
      UWord* is_known = word_map_slot(known, *tid);
      if (!*is_known)
         vector_push(&pause->tracees, (Tracee){*tid, .wait = first ? (Wait){0} : wait_observe(target, *tid)});
      has_news |= !*is_known;
      *is_known = True;
   }
   vector_free(&ids);

   Tracee* tracees = pause->tracees.items;
   for (SizeT i = first; i < pause->tracees.count; i++)
      tracee_seize(target, &tracees[i]);
   if (!first)
      pause->began_us = monotonic_us();
   for (SizeT i = first; i < pause->tracees.count; i++)
      tracee_interrupt(&tracees[i]);
   tracees_hold(target, tracees + first, pause->tracees.count - first);
   return has_news;
}

static Bool holds_a_thread(const Target* target, const Pause* pause)
{
   vector_for_each (tracee, &pause->tracees)
      if (tracee->state != TRACEE_ENDED && target_thread_state(target, tracee->tid) == 't')
         return True;
   return False;
}

Pause pause_begin(const Target* target)
{
   Pause pause = {0};
   WordMap known = {0};
   tracing_await_stuck_threads(target);
   tracing_begin();
   while (hold_new_threads(target, &pause, &known))
      continue;
   word_map_free(&known);
   if (!holds_a_thread(target, &pause))
      refuse_as_gone(target->pid);
   return pause;
}

void pause_take_threads(const Pause* pause, Image* image)
{
   vector_for_each (tracee, &pause->tracees) {
      if (tracee->state == TRACEE_ENDED)
         continue;
      ImageThread thread = tracee_thread(tracee);
      thread.number = image->threads.count + 1;
      vector_push(&image->threads, thread);
   }
}

ULong pause_end(const Target* target, Pause* pause)
{
   if (!holds_a_thread(target, pause))
      refuse_as_gone(target->pid);
   vector_for_each (tracee, &pause->tracees)
      tracee_release(target, tracee);
   ULong length = monotonic_us() - pause->began_us;
   tracing_end();
   vector_free(&pause->tracees);
   return length;
}
