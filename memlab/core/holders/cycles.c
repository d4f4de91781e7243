// SPDX-License-Identifier: GPL-2.0-or-later
// Searches breadth first from each definitely lost block, for the shortest way back to it.
// A block on a cycle through one leader cannot be reached from another leader, or that one would lead both.
// So each block needs only one visit.

#include "core/holders/cycles.h"

#include "core/holders/classes.h"
#include "core/holders/cycle_paths.h"
#include "core/holders/labels.h"

enum { MAX_COUNTS_TRIED = 4 };

typedef struct {
   BlockId block;
   UInt from;    // the visit that found it
   UWord offset; // of the pointer there
} Visit;

typedef VECTOR(Visit) Visits;

typedef struct {
   Study* study;
   BlockId leader;
   Visits visits;     // the first is where the way back must lead
   Bool is_counted;   // the last step of the way back must be a shared_ptr
   UChar* is_visited; // by block id
   UInt current;
   Block scanned;
   Bool is_closed;
   Visit closing;
   VECTOR(CycleLink) links;
   VECTOR(CycleStep) steps; // of the cycle that was traced last
   Cycles cycles;
   PairMap by_shape; // counted from 1
} Search;

// Short strings and empty lists point into their own blocks too, and are no cycles. An empty list at the
// block's start has two equal pointers there. `word` lies in a span from `first` to `end`.
static Bool is_pointer_to_self(
   const UWord* word, const UWord* first, const UWord* end, SizeT offset, const Block* block)
{
   Bool is_empty_list = offset == 0 ? word + 1 < end && word[1] == *word
                                    : offset == sizeof *word && word > first && word[-1] == *word;
   return *word == block->start && !is_empty_list;
}

// A shared_ptr has the object's address, and then that of the control block.
static Bool is_shared_pointer(const UWord* word, const UWord* end, const Block* control)
{
   return *word == control->start || (word + 1 < end && word[1] == control->start);
}

static void follow_words(Addr start, const UWord* words, SizeT count, void* context)
{
   Search* search = context;
   Study* study = search->study;
   const UWord* end = words + count;
   for (const UWord* word = words; word < end; word++) {
      Block block;
      if (!leak_search_find(study->search, *word, &block))
         continue;
      Visit visit = {
         block.id, search->current, start + (word - words) * sizeof *word - search->scanned.start};
      if (block.id == search->visits.items[0].block) {
         // Any longer cycle says more than a pointer to self.
         Bool is_better = !search->is_closed || (search->closing.from == 0 && visit.from != 0);
         Bool is_link = visit.from == 0 ? is_pointer_to_self(word, words, end, visit.offset, &block)
                                        : !search->is_counted || is_shared_pointer(word, end, &block);
         if (is_better && is_link) {
            search->is_closed = True;
            search->closing = visit;
         }
      } else if ((leak_search_kind(study->search, block.id) == LEAK_INDIRECT || block.id == search->leader) &&
         !search->is_visited[block.id]) {
         search->is_visited[block.id] = True;
         vector_push(&search->visits, visit);
      }
   }
}

static Bool is_same_step(const CycleLink* a, const CycleLink* b)
{
   return a->type == b->type && a->offset == b->offset;
}

// Lists the links backwards, with equal neighbours as one.
static void trace_back(Search* search)
{
   Study* study = search->study;
   search->links.count = search->steps.count = 0;
   for (Visit visit = search->closing;; visit = search->visits.items[visit.from]) {
      Block block;
      view_get(study->view, search->visits.items[visit.from].block, &block);
      vector_push(&search->steps, (CycleStep){block.id, visit.offset});
      CycleLink link = {type_of_block(study, &block), visit.offset, 1};
      if (search->links.count > 0 && is_same_step(&search->links.items[search->links.count - 1], &link))
         search->links.items[search->links.count - 1].repeats++;
      else
         vector_push(&search->links, link);
      if (visit.from == 0)
         break;
   }
   const CycleLink* last = &search->links.items[search->links.count - 1];
   if (search->links.count > 1 && is_same_step(&search->links.items[0], last)) {
      search->links.items[0].repeats += last->repeats;
      search->links.count--;
   }
}

// Rotates the cycle to start at its least link, so that its shape does not depend on which block leads.
static Cycle shape_of(Search* search)
{
   trace_back(search);
   const CycleLink* links = search->links.items;
   SizeT count = search->links.count;
   SizeT first = count - 1;
   for (SizeT i = count - 1; i-- > 0;) {
      Int order = strcmp(links[i].type->label, links[first].type->label);
      if (order < 0 || (order == 0 && links[i].offset < links[first].offset))
         first = i;
   }
   Cycle cycle = {.n_links = MIN_OF(count, MAX_CYCLE_LINKS), .is_truncated = count > MAX_CYCLE_LINKS};
   for (UInt i = 0; i < cycle.n_links; i++)
      cycle.links[i] = links[(first + count - i) % count];
   return cycle;
}

static const HChar* name_members(Search* search)
{
   CycleStep* steps = search->steps.items;
   for (SizeT low = 0, high = search->steps.count - 1; low < high; low++, high--) {
      CycleStep step = steps[low];
      steps[low] = steps[high];
      steps[high] = step;
   }
   return cycle_path(search->study, steps, search->steps.count);
}

static void record_cycle(Search* search, Cycle shape, Amount lost)
{
   ULong key = 0;
   for (const CycleLink* link = shape.links; link < shape.links + shape.n_links; link++)
      key = identity_with_number(
         identity_with_number(identity_with_number(key, link->type->number), link->offset), link->repeats);
   UWord* number = pair_map_slot(&search->by_shape, shape.is_truncated, key);
   if (!*number) {
      shape.path = name_members(search);
      vector_push(&search->cycles, shape);
      *number = search->cycles.count;
   }
   Cycle* cycle = &search->cycles.items[*number - 1];
   cycle->count++;
   cycle->lost.bytes += lost.bytes;
   cycle->lost.blocks += lost.blocks;
}

// Gives the total of the blocks that it has visited.
static Amount search_from(Search* search, BlockId first, Bool is_counted)
{
   Study* study = search->study;
   Amount visited = {0};
   search->is_closed = False;
   search->is_counted = is_counted;
   search->visits.count = 0;
   vector_push(&search->visits, (Visit){first});
   for (search->current = 0; search->current < search->visits.count; search->current++) {
      view_get(study->view, search->visits.items[search->current].block, &search->scanned);
      visited.bytes += search->scanned.size;
      visited.blocks++;
      view_scan(study->view, &search->scanned, follow_words, search);
   }
   return visited;
}

static void mark_all(Search* search, const Visits* visits, Bool is_visited)
{
   vector_for_each (visit, visits)
      search->is_visited[visit->block] = is_visited;
}

// The shortest cycle is often just a map or a list with its nodes, and is not why the blocks were never
// freed. A cycle that passes a shared_ptr is, so this looks for one.
static void prefer_counted_cycle(Search* search, Cycle* shape)
{
   Study* study = search->study;
   Visits all = search->visits;
   search->visits = (Visits){0};
   UInt n_tried = 0;
   for (SizeT i = 0; i < all.count && n_tried < MAX_COUNTS_TRIED; i++) {
      Block block;
      view_get(study->view, all.items[i].block, &block);
      if (!class_is_reference_count(type_of_block(study, &block)->class_name))
         continue;
      n_tried++;
      mark_all(search, &all, False);
      search_from(search, block.id, True);
      if (search->is_closed)
         *shape = shape_of(search);
      if (search->is_closed && search->closing.from != 0)
         break;
   }
   mark_all(search, &all, True);
   vector_free(&search->visits);
   search->visits = all;
}

static void explain_leader(Search* search, BlockId leader, const LossRecords* records)
{
   Study* study = search->study;
   search->leader = leader;
   Amount lost = search_from(search, leader, False);
   Block block;
   if (!search->is_closed || !view_get(study->view, leader, &block) ||
      loss_records_find(records, block.site, LEAK_DEFINITE)->is_suppressed)
      return;
   Cycle shape = shape_of(search);
   prefer_counted_cycle(search, &shape);
   record_cycle(search, shape, lost);
}

static Int compare_cycles(const void* left, const void* right)
{
   return COMPARE(((const Cycle*)right)->lost.bytes, ((const Cycle*)left)->lost.bytes);
}

Cycles cycles_find(Study* study, const LossRecords* records)
{
   Search search = {study, .is_visited = host_map(study->search->n_ids)};
   for (BlockId id = 0; id < study->search->n_ids && records->totals.by_kind[LEAK_DEFINITE].blocks; id++)
      if (leak_search_has(study->search, id) && leak_search_kind(study->search, id) == LEAK_DEFINITE)
         explain_leader(&search, id, records);
   host_unmap(search.is_visited, study->search->n_ids);
   vector_free(&search.visits);
   vector_free(&search.links);
   vector_free(&search.steps);
   pair_map_free(&search.by_shape);

   vector_sort(&search.cycles, compare_cycles);
   search.cycles.count = MIN_OF(search.cycles.count, MAX_FINDINGS);
   return search.cycles;
}
