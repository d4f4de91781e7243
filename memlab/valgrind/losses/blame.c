// SPDX-License-Identifier: GPL-2.0-or-later
// The blame goes to the outermost frame that had the pointer in a variable, or was given it as a result. A
// copy that no variable has is a temporary, and counts for nothing. Without such a frame it goes to the drop.

#include "losses/blame.h"

#include "losses/names.h"
#include "losses/spots.h"

typedef struct {
   const Story* story;
   const Stay* stay;
} Scene;

static WordMap blames_by_news;

// The stay's frame at one of its instructions. Its callers are those that the story's first stack has.
static Site* stack_at(const Scene* scene, Addr ip)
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

static Event last_seen(const Scene* scene, Addr ip, const LocalWord* word)
{
   return (Event){MANNER_UNKNOWN, False, word ? names_of_local(word) : NULL, stack_at(scene, ip)};
}

// Those that take the result of the call at this look.
static void find_receivers(const Stay* stay, UInt index, LocalWords* receivers)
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
   find_receivers(stay, index, &receivers);
   return is_among(&receivers, word);
}

// A variable that had the pointer, and the last look at which it did.
typedef struct {
   LocalWord word;
   UInt look;
   Berth berth; // 0 if it only took the result
} Holding;

// An event, and how late it came: the number of looks before it.
typedef struct {
   Event event;
   UInt lateness;
} Suspect;

// The event of a plain return. Optimised code may have no instruction for the return statement.
static Event returning(const Scene* scene, const LocalWord* word, Bool is_in_slot)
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
   if (!is_exact && names_result_may_point(departure->ip))
      return last_seen(scene, departure->ip, word);
   return (Event){MANNER_OUT_OF_SCOPE, !is_exact, names_of_local(word),
      stack_at(scene, is_plain_end ? stay->returned_at : departure->ip)};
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
static Event leaving_block(const Scene* scene, const LocalWord* word, Addr call)
{
   if (is_leap(scene->stay, call))
      return leaping(scene->stay, word);
   Event event = last_seen(scene, call, word);
   if (!names_may_be_returned(word, call) && names_is_in_scope(word, call))
      event = (Event){MANNER_OUT_OF_SCOPE, True, event.holder, event.stack};
   return event;
}

static Bool is_in_own_function(const Stay* stay, const Site* stack)
{
   return spots_routine_at(stack->ips[0]) == spots_routine_at(stay_entered_at(stay));
}

static Bool is_in(const Berth* berths, Berth berth)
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
   Event seen = last_seen(scene, last_call, word);
   Bool is_in_slot =
      holding->berth && !berth_is_register(holding->berth) && is_in(stay->at_end, holding->berth);
   Addr last_ip = stay->end == END_RETURN ? (departure ? departure->ip : 0)
      : stay->leap                        ? stay->leap->ips[0]
                                          : 0;
   if (!last_ip || stay->end == END_NONE || stay->end == END_JUMP || (stay->has_gap && !is_in_slot))
      return seen;
   if (!names_is_in_scope(word, last_ip) || (stay->end == END_RETURN && names_is_in_destructor(last_ip)))
      return stay->has_gap ? seen : leaving_block(scene, word, last_call);
   return stay->end == END_RETURN ? returning(scene, word, is_in_slot) : leaping(stay, word);
}

// The compiler drops a value that is never used again, although the variable still has it in the source. So
// such a variable counts until it is given another.
static Suspect follow_variable(const Scene* scene, const Holding* holding)
{
   const Stay* stay = scene->stay;
   const LocalWord* word = &holding->word;
   Addr last_call = stay->looks[holding->look].moment.ip;
   Bool is_slot = holding->berth && !berth_is_register(holding->berth);
   UInt lateness = holding->look + 1;
   for (UInt i = 0; is_slot && !is_in(stay->at_end, holding->berth) && i < N_OVERWRITES; i++)
      if (stay->overwritten[i] == holding->berth &&
         (names_is_in_scope(word, stay->overwriters[i]->ips[0]) ||
            !is_in_own_function(stay, stay->overwriters[i])))
         return (Suspect){{MANNER_OVERWRITTEN, False, names_of_local(word), stay->overwriters[i]}, lateness};
   if (!is_slot && holding->look > 0 && receives(stay, holding->look, word))
      return (Suspect){
         {MANNER_OVERWRITTEN, False, names_of_local(word), stack_at(scene, last_call)}, lateness};
   for (; lateness < stay->n_looks; lateness++) {
      Addr call = stay->looks[lateness].moment.ip;
      if (!names_is_in_scope(word, call))
         return (Suspect){leaving_block(scene, word, last_call), lateness};
      if (is_leap(stay, call)) {
         last_call = call;
         if (stay->end == stay->leap_kind)
            return (Suspect){leaping(stay, word), stay->n_looks + 1};
         continue;
      }
      if (names_is_kept(word, call) || (!word->name && !is_in(stay->at_end, holding->berth)))
         return (Suspect){last_seen(scene, last_call, word), lateness};
      if (!is_slot && receives(stay, lateness, word))
         return (Suspect){
            {MANNER_OVERWRITTEN, False, names_of_local(word), stack_at(scene, call)}, lateness + 1};
      // Destructors run at the closing brace, whichever statement has led there.
      if (!names_is_in_destructor(call))
         last_call = call;
   }
   return (Suspect){leaving_frame(scene, holding, last_call), lateness + 1};
}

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
   while (!is_to_the_end && look > 0 && !is_in(stay->looks[look].berths, berth))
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
      find_receivers(stay, 0, &words);
   add_holdings(scene, &holdings, &words, 0, 0);
   for (UInt look = 0; look < stay->n_looks; look++) {
      for (UInt i = 0; i < N_BERTHS && stay->looks[look].berths[i]; i++) {
         names_find(&stay->looks[look].moment, stay->looks[look].berths[i], &words);
         add_holdings(scene, &holdings, &words, look, stay->looks[look].berths[i]);
      }
   }
   for (UInt i = 0; i < N_OVERWRITES && stay->overwriters[i]; i++)
      add_slot(scene, &holdings, stay->overwritten[i],
         is_in_own_function(stay, stay->overwriters[i]) ? stay->overwriters[i]->ips[0] : 0, False);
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
   Event event = last_seen(scene, stay_entered_at(stay), NULL);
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
         stories_stack_with(tail_call->ip, stack_at(scene, stay_entered_at(stay)), 0, tail_call->epoch)};
   Holdings holdings = find_holdings(scene);
   Suspect best = {{0}};
   vector_for_each (holding, &holdings) {
      Suspect suspect = follow_variable(scene, holding);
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
   return follow_variable(scene, &(Holding){{0}, stay->n_looks - 1, berth}).event;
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

static Blame judge_story(const Story* story)
{
   Blame blame = {{0}};
   Bool is_unsure = story->is_unsure;
   Event fallback = {MANNER_UNKNOWN, False, NULL, story->stack};
   if (story->stack)
      names_use_epoch(story->stack->epoch);
   for (SizeT i = story->n_stays; i-- > 0 && !blame.last.stack;) {
      Scene scene = {story, &story->stays[i]};
      if (names_cover(stay_entered_at(scene.stay))) {
         blame.last = judge_stay(&scene);
         is_unsure |= !blame.last.stack && is_handed_up(&scene);
         continue;
      }
      blame.last = judge_stay_by_lines(&scene);
      if (!blame.last.stack && is_doubtful(scene.stay)) {
         if (!is_unsure)
            fallback = last_seen(&scene, last_sight(scene.stay), NULL);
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
