// SPDX-License-Identifier: GPL-2.0-or-later
// After its last call, a function ran along some path without calls, through code that has been translated.
// All such paths are walked. A return is certain only if the source shows that each of them ends in it.

#include "losses/returns.h"

#include "losses/spots.h"
#include "losses/steps.h"

enum { MAX_STEPS = 400 };

typedef struct {
   Addr ip;
   Addr last;      // the latest instruction of a statement in the variable's scope
   Addr not_taken; // if that statement's line has made a test
} Walker;

typedef struct {
   const LocalWord* word;
   const Spot* tail_call; // that ended the frame
   Bool ends_frame;
   VECTOR(Walker) walkers;
   Return found;
   UInt found_line;
   Bool has_failed;
} Search;

static void go(Search* search, Walker walker)
{
   vector_for_each (other, &search->walkers)
      if (other->ip == walker.ip && other->last == walker.last && other->not_taken == walker.not_taken)
         return;
   vector_push(&search->walkers, walker);
   search->has_failed |= search->walkers.count > MAX_STEPS;
}

// 0 if it is not certain.
static UInt return_line_of(const Search* search, const Walker* walker)
{
   Statement last = names_statement(search->word, walker->last);
   if (last.kind == STATEMENT_RETURN || (last.kind == STATEMENT_BEFORE_RETURN && !walker->not_taken))
      return last.return_line;
   // The way that was not taken leads past the guard's body, so the way that was taken leads into it.
   // A closing brace shows nothing, since the body leads there too.
   Statement other = walker->not_taken ? names_statement(search->word, walker->not_taken) : (Statement){0};
   Bool is_in_body = last.kind == STATEMENT_GUARD && other.line == last.next_line &&
      other.line > last.return_line && other.kind != STATEMENT_BRACE;
   return is_in_body ? last.return_line : 0;
}

static void end_path(Search* search, const Walker* walker)
{
   UInt line = return_line_of(search, walker);
   search->has_failed |= !line || (search->found_line && search->found_line != line);
   search->found_line = line;
   search->found =
      (Return){walker->last, names_statement(search->word, walker->last).line == line ? 0 : line};
}

static void take_step(Search* search, Walker walker)
{
   const CodeStep* step = step_at(walker.ip);
   if (!step)
      return;
   Bool is_in_scope = names_is_in_scope(search->word, walker.ip);
   Statement here = names_statement(search->word, walker.ip);
   // Destructors and the epilogue run whichever return has led there.
   Bool is_ending = is_in_scope && (here.kind == STATEMENT_BRACE || names_is_in_destructor(walker.ip));
   Bool is_statement = is_in_scope && !is_ending && here.line;
   Bool is_test = step->targets[1] || (step->targets[0] && step->kind != STEP_PLAIN);
   search->has_failed |= step->kind == STEP_UNKNOWN || (is_test && is_in_scope && !is_ending && !here.line);
   if (is_statement) {
      if (here.line != names_statement(search->word, walker.last).line)
         walker.not_taken = 0;
      walker.last = walker.ip;
   }
   if (step->kind == STEP_CALL && is_ending)
      go(search, (Walker){walker.ip + step->length, walker.last, walker.not_taken});
   else if (step->kind == STEP_CALL ? !is_in_scope && !search->ends_frame
                                    : step->kind == STEP_RETURN && search->ends_frame && !search->tail_call)
      end_path(search, &walker);
   for (UInt i = 0; i < COUNT_OF(step->targets) && step->targets[i]; i++) {
      Walker next = {step->targets[i], walker.last, walker.not_taken};
      if (is_test && is_statement)
         next.not_taken = step->targets[1 - i] ? step->targets[1 - i] : walker.ip;
      if (spots_stays_in_function(next.ip))
         go(search, next);
      else if (search->ends_frame && (is_test || (search->tail_call && search->tail_call->ip == walker.ip)))
         end_path(search, &next);
   }
}

Return returns_find(const Stay* stay, const LocalWord* word, Addr last_call, Bool ends_frame)
{
   Addr call = steps_call_at(last_call);
   if (!call || !word->name || stay->has_gap || !names_is_in_scope(word, call))
      return (Return){0};
   const Spot* departure = spot_numbered(stay->departure);
   Search search = {word, departure && departure->kind == SPOT_TAIL_CALL ? departure : NULL, ends_frame};
   go(&search, (Walker){call + step_at(call)->length, call});
   for (SizeT i = 0; i < search.walkers.count && !search.has_failed; i++)
      take_step(&search, search.walkers.items[i]);
   vector_free(&search.walkers);
   return search.has_failed ? (Return){0} : search.found;
}
