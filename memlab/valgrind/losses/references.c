// SPDX-License-Identifier: GPL-2.0-or-later
// A count does not say which release belongs to which retain. So each release is paired with the retain that
// is most like it, and what is left over is unbalanced.

#include "losses/references.h"

#include "losses/stories.h"

#include "watch/bindings.h"

typedef struct {
   Site* stack;
   Bool is_release;
   ULong count;
} Tally;

typedef struct {
   VECTOR(Tally) tallies;
   UInt next_spare;
   Bool is_lost;
} History;

static VECTOR(History) histories; // by a block's `history`
static UInt first_spare;
static WordMap releasing_stacks; // of all blocks, freed ones too

static History* history_of(ResourceBlock* block)
{
   if (!block->history && first_spare) {
      block->history = first_spare;
      first_spare = histories.items[first_spare].next_spare;
   } else if (!block->history) {
      block->history = histories.count;
      vector_push(&histories, (History){{0}});
   }
   return &histories.items[block->history];
}

static void on_reference(ResourceBlock* block, Bool is_release, const Callee* callee, UnwindRegs caller)
{
   Site* stack = stories_stack_of_call(callee, caller);
   History* history = history_of(block);
   for (SizeT i = history->tallies.count; i-- > 0;) {
      Tally* tally = &history->tallies.items[i];
      if (tally->stack == stack && tally->is_release == is_release) {
         tally->count++;
         return;
      }
   }
   vector_push(&history->tallies, (Tally){stack, is_release, 1});
   if (is_release)
      *word_map_slot(&releasing_stacks, (UWord)stack) = True;
}

static void on_end(const ResourceBlock* block)
{
   if (!block->history)
      return;
   History* history = &histories.items[block->history];
   history->tallies.count = 0;
   history->is_lost = False;
   history->next_spare = first_spare;
   first_spare = block->history;
}

static void on_verdict(TableBlock* block, Bool is_lost)
{
   if (is_lost || ((ResourceBlock*)block)->history)
      history_of((ResourceBlock*)block)->is_lost = is_lost;
}

static Bool counts_references(const HeapSpec* spec)
{
   vector_for_each (rule, &spec->rules)
      if ((*rule)->verb == VERB_RETAIN || (*rule)->verb == VERB_RELEASE)
         return True;
   return False;
}

void references_start(void)
{
   static const ReferenceListener listener = {on_reference, on_end};
   vector_push(&histories, (History){{0}});
   vector_for_each (resource, &all_resources) {
      if (counts_references((*resource)->spec)) {
         (*resource)->listener = &listener;
         (*resource)->table.on_verdict = (*resource)->spec->has_handles ? NULL : on_verdict;
      }
   }
}

static UInt count_shared_callers(const Site* a, const Site* b)
{
   UInt count = 0;
   while (
      count + 1 < MIN_OF(a->n_ips, b->n_ips) && a->ips[a->n_ips - 1 - count] == b->ips[b->n_ips - 1 - count])
      count++;
   return count;
}

// How many callers the retain shares with the nearest release of any block.
static UInt count_most_shared(const Site* retain)
{
   static PairMap known;
   UWord* most = pair_map_slot(&known, (UWord)retain, releasing_stacks.count);
   for (SizeT i = 0, is_new = !*most; is_new && i < releasing_stacks.capacity; i++)
      if (releasing_stacks.entries[i].key)
         *most =
            MAX_OF(*most, 1 + count_shared_callers(retain, (const Site*)releasing_stacks.entries[i].key));
   return *most - 1;
}

// A retain and its release are mostly made under the same callers, by the same function or file, and as often
// as each other. A retain that has a nearer release in other blocks is the last to be given a farther one.
static ULong likeness(const Tally* retain, const Tally* release)
{
   UInt n_shared = count_shared_callers(retain->stack, release->stack);
   Frame a = stories_own_frame(retain->stack);
   Frame b = stories_own_frame(release->stack);
   ULong score = n_shared;
   score = 2 * score + (a.function && a.function == b.function);
   score = 2 * score + (n_shared == count_most_shared(retain->stack));
   score = 2 * score + (retain->count == release->count);
   score = 2 * score + (a.file && a.file == b.file);
   return score << 32 | ~(UInt)MIN_OF(MAX_OF(a.ip, b.ip) - MIN_OF(a.ip, b.ip), ~0U);
}

typedef struct {
   ULong likeness;
   UInt retain, release;
} Match;

static Int compare_matches(const void* left, const void* right)
{
   return COMPARE(((const Match*)right)->likeness, ((const Match*)left)->likeness);
}

// Leaves in `left` how many of each tally have no partner.
static void pair_up(const Tally* tallies, UInt count, ULong* left)
{
   VECTOR(Match) matches = {0};
   for (UInt i = 0; i < count; i++) {
      left[i] = tallies[i].count;
      for (UInt j = 0; j < count; j++)
         if (!tallies[i].is_release && tallies[j].is_release)
            vector_push(&matches, (Match){likeness(&tallies[i], &tallies[j]), i, j});
   }
   vector_sort(&matches, compare_matches);
   vector_for_each (match, &matches) {
      ULong n_pairs = MIN_OF(left[match->retain], left[match->release]);
      left[match->retain] -= n_pairs;
      left[match->release] -= n_pairs;
   }
   vector_free(&matches);
}

static void add_block(References* references, WordMap* places, const ResourceBlock* block)
{
   VECTOR(Tally) tallies = {0};
   vector_push(&tallies, (Tally){block->base.site, False, 1});
   vector_for_each (tally, &histories.items[block->history].tallies)
      vector_push(&tallies, *tally);
   ULong* left = host_alloc(tallies.count * sizeof(ULong));
   pair_up(tallies.items, tallies.count, left);
   for (SizeT i = 0; i < tallies.count; i++) {
      const Tally* tally = &tallies.items[i];
      UWord* place = word_map_slot(places, (UWord)tally->stack + tally->is_release);
      if (!*place) {
         ReferenceKind kind = i == 0 ? REFERENCE_FIRST
            : tally->is_release      ? REFERENCE_RELEASE
                                     : REFERENCE_RETAIN;
         vector_push(references, (Reference){kind, tally->stack});
         *place = references->count;
      }
      ASSERT(references->items);
      references->items[*place - 1].count += tally->count;
      references->items[*place - 1].n_unbalanced += tally->is_release ? 0 : left[i];
   }
   host_free(left);
   vector_free(&tallies);
}

static Int compare_references(const void* left, const void* right)
{
   const Reference* a = left;
   const Reference* b = right;
   if (a->n_unbalanced != b->n_unbalanced)
      return COMPARE(b->n_unbalanced, a->n_unbalanced);
   return a->kind != b->kind ? COMPARE(a->kind, b->kind) : COMPARE(a->stack->id, b->stack->id);
}

// With a record, of all its sites.
static References collect(const Site* site, const LossRecords* records, const LossRecord* record)
{
   References references = {0};
   vector_for_each (resource, &all_resources) {
      if (site->heap != &(*resource)->heap || !(*resource)->listener)
         continue;
      WordMap places = {0};
      TableBlocks blocks = block_table_list(&(*resource)->table);
      vector_for_each (item, &blocks) {
         const ResourceBlock* block = (const ResourceBlock*)*item;
         if (((*resource)->spec->has_handles || histories.items[block->history].is_lost) &&
            (record ? loss_records_find(records, (*item)->site, LEAK_DEFINITE) == record
                    : (*item)->site == site))
            add_block(&references, &places, block);
      }
      vector_free(&blocks);
      word_map_free(&places);
   }
   vector_sort(&references, compare_references);
   return references;
}

References references_of_site(const Site* site)
{
   return collect(site, NULL, NULL);
}

References references_of_record(const LossRecords* records, const LossRecord* record)
{
   return collect(record->site, records, record);
}
