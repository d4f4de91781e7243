// SPDX-License-Identifier: GPL-2.0-or-later
// The blame goes to the outermost frame that had the pointer in a variable, or was given it as a result. A
// copy that no variable has is a temporary, and counts for nothing. Without such a frame it goes to the drop.

#include "losses/blame.h"

#include "losses/fates.h"
#include "losses/spots.h"

static WordMap blames_by_news;

typedef VECTOR(Holding) Holdings;

// Empties `words`. A parameter of a function that drops a pointer is only a copy of what its caller has.
static void add_holdings(const Scene* scene, Holdings* holdings, LocalWords* words, UInt look, Berth berth)
{
   vector_for_each (word, words) {
      if (scene->story->drop && names_is_parameter(word, stay_entered_at(scene->stay)))
         continue;
      Holding* known = NULL;
      vector_for_each (holding, holdings)
         if (is_same_variable(&holding->word, word) && holding->word.offset == word->offset)
            known = holding;
      if (!known)
         vector_push(holdings, (Holding){*word, look, berth});
      else if (known->look <= look)
         *known = (Holding){*word, look, berth};
   }
   vector_free(words);
}

// For a slot that had the pointer after the look of that number or a later one. The latest name counts.
static void add_slot(const Scene* scene, Holdings* holdings, Berth berth, Addr ip, Bool is_to_the_end)
{
   const Stay* stay = scene->stay;
   UInt look = stay->n_looks - 1;
   while (!is_to_the_end && look > 0 && !berths_have(stay->looks[look].berths, berth))
      look--;
   LocalWords words = {0};
   Moment moment = stay->looks[look].moment;
   if (ip)
      names_find(&(Moment){ip, moment.sp, moment.fp}, berth, &words);
   if (words.count == 0 && look == 0)
      names_find(&moment, berth, &words);
   add_holdings(scene, holdings, &words, look, berth);
}

// A void function may leave any pointer in the register of results.
static Bool may_be_result(const Stay* stay)
{
   if (!stay->given || !stay->giver)
      return stay->given;
   if (!names_cover(stay->giver))
      return stay->given == GIVEN_AS_RESULT;
   SizeT size = names_result_size(stay->giver);
   return size >= (stay->given == GIVEN_AS_RESULT ? 1 : 2) * sizeof(UWord) && size <= 2 * sizeof(UWord);
}

static Holdings find_holdings(const Scene* scene)
{
   const Stay* stay = scene->stay;
   Holdings holdings = {0};
   LocalWords words = {0};
   if (may_be_result(stay))
      stay_find_receivers(stay, 0, &words);
   add_holdings(scene, &holdings, &words, 0, 0);
   for (UInt look = 0; look < stay->n_looks; look++) {
      for (UInt i = 0; i < N_BERTHS && stay->looks[look].berths[i]; i++) {
         names_find(&stay->looks[look].moment, stay->looks[look].berths[i], &words);
         add_holdings(scene, &holdings, &words, look, stay->looks[look].berths[i]);
      }
   }
   for (UInt i = 0; i < N_OVERWRITES; i++)
      if (stay->overwritten[i])
         add_slot(scene, &holdings, stay->overwritten[i],
            stay_has_as_own(stay, stay->overwriters[i]) ? stay->overwriters[i]->ips[0] : 0, False);
   const Spot* departure = spot_numbered(stay->departure);
   for (UInt i = 0; i < N_BERTHS && stay->at_end[i]; i++)
      add_slot(scene, &holdings, stay->at_end[i],
         departure       ? departure->ip
            : stay->leap ? stay->leap->ips[0]
                         : 0,
         True);
   // The compiler may know of a variable, and yet not say where it is.
   if (holdings.count == 0 && may_be_result(stay) && !scene->story->drop)
      names_find_declared(stay_entered_at(stay), &words);
   add_holdings(scene, &holdings, &words, 0, 0);
   return holdings;
}

static Event unstored(const Scene* scene)
{
   const Stay* stay = scene->stay;
   Bool is_result =
      !stay->giver || names_cover(stay->giver) || (names_is_in_runtime(stay->giver) && !scene->story->drop);
   if (!is_result && scene->story->drop)
      return (Event){0};
   // The giver may have ended with a jump to a void function.
   Addr returned_at = stay > scene->story->stays ? stay[-1].returned_at : 0;
   if (returned_at && names_cover(returned_at) && !names_result_size(returned_at))
      return (Event){0};
   Event event = scene_last_seen(scene, stay_entered_at(stay), NULL);
   // What is kept in a register across a call may be a variable that the debug information has missed.
   if (is_result && !(stay->n_looks > 1 && berth_is_register(stay->looks[1].berths[0])))
      event.manner = MANNER_NEVER_STORED;
   return event;
}

// Has no stack if the frame had only temporaries.
static Event judge_stay(const Scene* scene)
{
   const Stay* stay = scene->stay;
   // A void function that ends with a jump to the giver has ignored its result.
   const Spot* tail_call = spot_numbered(stay->tail_call);
   if (tail_call && may_be_result(stay) && names_cover(tail_call->ip) && !names_result_size(tail_call->ip) &&
      !stay->was_sighted)
      return (Event){MANNER_NEVER_STORED, False, NULL,
         stories_stack_with(
            tail_call->ip, scene_stack_at(scene, stay_entered_at(stay)), 0, tail_call->epoch)};
   Holdings holdings = find_holdings(scene);
   Suspect best = {{0}};
   vector_for_each (holding, &holdings) {
      Suspect suspect = fate_of(scene, holding);
      if (suspect.lateness > best.lateness ||
         (suspect.lateness == best.lateness && best.event.manner == MANNER_UNKNOWN))
         best = suspect;
   }
   vector_free(&holdings);
   return best.event.stack || !may_be_result(stay) ? best.event : unstored(scene);
}

// Without the analyser, as on a board, only the lines are known. A slot that has a new block until it is
// overwritten, or until the frame ends, is then taken for a variable.
static Event judge_stay_by_lines(const Scene* scene)
{
   const Stay* stay = scene->stay;
   Berth berth = stay->at_end[0] ? stay->at_end[0] : stay->overwritten[0];
   if (scene->story->drop || !berth || !spots_routine_at(stay_entered_at(stay)) ||
      berth_is_register(stay->looks[stay->n_looks - 1].berths[0]))
      return (Event){0};
   return fate_of(scene, &(Holding){{0}, stay->n_looks - 1, berth}).event;
}

static Event event_of_drop(const Story* story)
{
   return (Event){story->drop->manner, False, names_of_drop(story->drop), story->stack};
}

// Whether a frame whose variables are unknown may have kept the pointer.
static Bool is_doubtful(const Stay* stay)
{
   // What a scratch register has at a store is mostly left over from the line before.
   Berth first = stay->looks[0].berths[0];
   Bool is_left_over = berth_is_register(first) && !names_is_kept_register(first / 2) && !stay->at_end[0];
   return !names_is_in_runtime(stay_entered_at(stay)) &&
      ((stay->was_sighted && !is_left_over) || may_be_result(stay));
}

// A callee has put a new block into the frame, where no variable is.
static Bool is_handed_up(const Scene* scene)
{
   Berth berth = scene->stay->looks[0].berths[0];
   return !scene->story->drop && !scene->stay->given && berth && !berth_is_register(berth);
}

static Addr last_sight(const Stay* stay)
{
   UInt look = stay->n_looks - 1;
   while (look > 0 && !stay->looks[look].berths[0])
      look--;
   return stay->looks[look].moment.ip;
}

// A function that is jumped to takes the frame over, and what it has there is only its own copy.
static void forget_tail_callee(Stay* stay)
{
   const Spot* departure = spot_numbered(stay->departure);
   if (!departure || departure->kind != SPOT_TAIL_CALL)
      return;
   const Routine* own = spots_routine_at(stay_entered_at(stay));
   UInt count = 1;
   for (const Routine* routine; count < stay->n_looks &&
        (routine = spots_routine_at(stay->looks[count].moment.ip)) && (routine == own || routine->is_cold);)
      count++;
   stay->has_gap &= count == stay->n_looks;
   stay->n_looks = count;
   VG_(memset)(stay->at_end, 0, sizeof stay->at_end);
   for (UInt i = 0; i < N_OVERWRITES; i++)
      if (stay->overwriters[i] && spots_routine_at(stay->overwriters[i]->ips[0]) != own)
         stay->overwritten[i] = 0;
}

static Blame judge_story(Story* story)
{
   Blame blame = {{0}};
   Bool is_unsure = story->is_unsure;
   Event fallback = {MANNER_UNKNOWN, False, NULL, story->stack};
   if (story->stack)
      names_use_epoch(story->stack->epoch);
   for (SizeT i = story->n_stays; i-- > 0 && !blame.last.stack;) {
      forget_tail_callee(&story->stays[i]);
      Scene scene = {story, &story->stays[i]};
      if (names_cover(stay_entered_at(scene.stay))) {
         blame.last = judge_stay(&scene);
         is_unsure |= !blame.last.stack && is_handed_up(&scene);
         continue;
      }
      blame.last = judge_stay_by_lines(&scene);
      if (!blame.last.stack && is_doubtful(scene.stay)) {
         if (!is_unsure)
            fallback = scene_last_seen(&scene, last_sight(scene.stay), NULL);
         is_unsure = True;
      }
   }
   if (story->drop)
      *(blame.last.stack ? &blame.earlier : &blame.last) = event_of_drop(story);
   else if (!blame.last.stack)
      blame.last = fallback;
   if (is_unsure)
      blame.last = (Event){MANNER_UNKNOWN, False, blame.last.holder, blame.last.stack};
   return blame;
}

static Blame judge(const Note* note)
{
   if (note_kind(note) >= NEWS_STORY)
      return judge_story(story_numbered(note->news >> NEWS_SHIFT));
   const Spot* spot = spot_numbered(note->news >> NEWS_SHIFT);
   return (Blame){
      {MANNER_UNKNOWN, False, NULL, spot ? stories_stack_with(spot->ip, NULL, 0, spot->epoch) : NULL}};
}

Blame blame_for(const Note* note, Bool adds_up)
{
   Blame* known = (Blame*)word_map_get(&blames_by_news, (UWord)note->news + 1);
   if (!known) {
      known = host_alloc_forever(sizeof(Blame));
      *known = judge(note);
      *word_map_slot(&blames_by_news, (UWord)note->news + 1) = (UWord)known;
   }
   Blame blame = *known;
   if (!adds_up)
      blame.last = (Event){MANNER_UNKNOWN, False, blame.last.holder, blame.last.stack};
   return blame;
}
