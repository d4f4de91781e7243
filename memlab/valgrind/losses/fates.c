// SPDX-License-Identifier: GPL-2.0-or-later
// Goes through the looks that came after the last sight of a variable, until it is overwritten or its scope
// ends.

#include "losses/fates.h"

#include "losses/returns.h"
#include "losses/spots.h"

Site* scene_stack_at(const Scene* scene, Addr ip)
{
   const Site* first = scene->story->stack;
   UInt depth = 1;
   for (const Stay* stay = scene->story->stays; stay <= scene->stay; stay++) {
      depth += stay > scene->story->stays;
      while (depth < first->n_ips && first->ips[depth] != stay->returns_to)
         depth++;
   }
   if (depth < first->n_ips)
      return stories_stack_with(ip, first, depth, first->epoch);
   const Site* caller = stories_stack_with(scene->stay->returns_to, NULL, 0, first->epoch);
   return stories_stack_with(ip, caller, 0, first->epoch);
}

Event scene_last_seen(const Scene* scene, Addr ip, const LocalWord* word)
{
   return (Event){MANNER_UNKNOWN, False, word ? names_of_local(word) : NULL, scene_stack_at(scene, ip)};
}

void stay_find_receivers(const Stay* stay, UInt index, LocalWords* receivers)
{
   Addr next_call = 0;
   Addr call = stay->looks[index].moment.ip;
   for (UInt i = 0; i < stay->n_looks; i++)
      if (stay->looks[i].moment.ip > call && (!next_call || stay->looks[i].moment.ip < next_call))
         next_call = stay->looks[i].moment.ip;
   names_find_receivers(call, next_call, receivers);
}

// Empties `words`.
static Bool is_among(LocalWords* words, const LocalWord* word)
{
   Bool is_found = False;
   vector_for_each (other, words)
      is_found |= is_same_variable(other, word) && other->offset == word->offset;
   vector_free(words);
   return is_found;
}

static Bool receives(const Stay* stay, UInt index, const LocalWord* word)
{
   LocalWords receivers = {0};
   stay_find_receivers(stay, index, &receivers);
   return is_among(&receivers, word);
}

// The variable's scope has ended somewhere after the instruction at `ip`.
static Event ending_after(const Scene* scene, const LocalWord* word, Addr ip, Addr last_call, Bool ends_frame)
{
   Return found = returns_find(scene->stay, word, last_call, ends_frame);
   return (Event){MANNER_OUT_OF_SCOPE, !found.ip || found.line, names_of_local(word),
      scene_stack_at(scene, found.ip ? found.ip : ip), found.line};
}

// The event of a plain return. Optimised code may have no instruction for the return statement.
static Event returning(const Scene* scene, const LocalWord* word, Addr last_call, Bool is_in_slot)
{
   const Stay* stay = scene->stay;
   const Spot* departure = spot_numbered(stay->departure);
   SpotKind kind = departure->kind;
   Bool has_result = names_result_size(departure->ip) > 0 || !word->name;
   Bool is_onward = kind == SPOT_ONWARD || (kind == SPOT_RESULT && !has_result);
   Bool is_plain_end = is_onward && is_in_slot && stay->returned_at &&
      spots_routine_at(stay->returned_at) == spots_routine_at(departure->ip);
   Bool is_exact = is_plain_end || (kind == SPOT_RESULT && has_result) ||
      (is_in_slot && (kind == SPOT_JUMP || (kind == SPOT_CALL_AND_JUMP && has_result)));
   // The compiler may have left out a result that the caller ignores.
   if (!is_exact && (names_result_may_point(departure->ip) || names_may_be_returned(word, departure->ip)))
      return scene_last_seen(scene, departure->ip, word);
   if (!is_exact)
      return ending_after(scene, word, departure->ip, last_call, True);
   return (Event){MANNER_OUT_OF_SCOPE, False, names_of_local(word),
      scene_stack_at(scene, is_plain_end ? stay->returned_at : departure->ip)};
}

static Bool is_leap(const Stay* stay, Addr call)
{
   return stay->leap && stay->leap->ips[0] == call;
}

static Event leaping(const Stay* stay, const LocalWord* word)
{
   Manner manner = stay->leap_kind == END_THREAD ? MANNER_THREAD_ENDED
      : stay->leap_kind == END_EXCEPTION         ? MANNER_EXCEPTION
                                                 : MANNER_LONGJMP;
   return (Event){manner, False, names_of_local(word), stay->leap};
}

// The variable's block or inlined function has ended after this call. An inlined function may have returned
// the pointer, and then the blame is its caller's.
static Event leaving_block(const Scene* scene, const LocalWord* word, Addr call, Bool ends_frame)
{
   if (is_leap(scene->stay, call))
      return leaping(scene->stay, word);
   if (names_may_be_returned(word, call) || !names_is_in_scope(word, call))
      return scene_last_seen(scene, call, word);
   return ending_after(scene, word, call, call, ends_frame);
}

Bool stay_has_as_own(const Stay* stay, const Site* stack)
{
   return spots_routine_at(stack->ips[0]) == spots_routine_at(stay_entered_at(stay));
}

Bool berths_have(const Berth* berths, Berth berth)
{
   for (UInt i = 0; i < N_BERTHS; i++)
      if (berths[i] == berth)
         return True;
   return False;
}

static Event leaving_frame(const Scene* scene, const Holding* holding, Addr last_call)
{
   const Stay* stay = scene->stay;
   const LocalWord* word = &holding->word;
   const Spot* departure = spot_numbered(stay->departure);
   Event seen = scene_last_seen(scene, last_call, word);
   Bool is_in_slot =
      holding->berth && !berth_is_register(holding->berth) && berths_have(stay->at_end, holding->berth);
   Addr last_ip = stay->end == END_RETURN ? (departure ? departure->ip : 0)
      : stay->leap                        ? stay->leap->ips[0]
                                          : 0;
   if (!last_ip || stay->end == END_NONE || stay->end == END_JUMP || (stay->has_gap && !is_in_slot))
      return seen;
   if (!names_is_in_scope(word, last_ip) || (stay->end == END_RETURN && names_is_in_destructor(last_ip)))
      return stay->has_gap ? seen : leaving_block(scene, word, last_call, stay->end == END_RETURN);
   return stay->end == END_RETURN ? returning(scene, word, last_call, is_in_slot) : leaping(stay, word);
}

Suspect fate_of(const Scene* scene, const Holding* holding)
{
   const Stay* stay = scene->stay;
   const LocalWord* word = &holding->word;
   UInt last = holding->look;
   while (last > 0 && names_is_in_destructor(stay->looks[last].moment.ip))
      last--;
   Addr last_call = stay->looks[last].moment.ip;
   Bool is_slot = holding->berth && !berth_is_register(holding->berth);
   UInt lateness = holding->look + 1;
   for (UInt i = 0; is_slot && !berths_have(stay->at_end, holding->berth) && i < N_OVERWRITES; i++)
      if (stay->overwritten[i] == holding->berth &&
         (names_is_in_scope(word, stay->overwriters[i]->ips[0]) ||
            !stay_has_as_own(stay, stay->overwriters[i])))
         return (Suspect){{MANNER_OVERWRITTEN, False, names_of_local(word), stay->overwriters[i]}, lateness};
   if (!is_slot && holding->look > 0 && receives(stay, holding->look, word))
      return (Suspect){
         {MANNER_OVERWRITTEN, False, names_of_local(word), scene_stack_at(scene, last_call)}, lateness};
   for (; lateness < stay->n_looks; lateness++) {
      Addr call = stay->looks[lateness].moment.ip;
      if (!names_is_in_scope(word, call))
         return (Suspect){leaving_block(scene, word, last_call, False), lateness};
      if (is_leap(stay, call)) {
         last_call = call;
         if (stay->end == stay->leap_kind)
            return (Suspect){leaping(stay, word), stay->n_looks + 1};
         continue;
      }
      if (names_is_kept(word, call) || (!word->name && !berths_have(stay->at_end, holding->berth)))
         return (Suspect){scene_last_seen(scene, last_call, word), lateness};
      if (!is_slot && receives(stay, lateness, word))
         return (Suspect){
            {MANNER_OVERWRITTEN, False, names_of_local(word), scene_stack_at(scene, call)}, lateness + 1};
      // Destructors run at the closing brace, whichever statement has led there.
      if (!names_is_in_destructor(call))
         last_call = call;
   }
   return (Suspect){leaving_frame(scene, holding, last_call), lateness + 1};
}
