// SPDX-License-Identifier: GPL-2.0-or-later
// Searches breadth first from each definitely lost block, for the shortest way back to it.
//
// What lies on such a cycle cannot be reached from another leader, so each block is visited for one leader
// only.

#include "core/holders/cycles.h"

#include "core/holders/classes.h"
#include "core/holders/labels.h"
#include "core/support/word_map.h"
#include "scanning/scanning.h"

enum { MAX_COUNTS_TRIED = 4 };

typedef struct {
   BlockId block;
   UInt from;    // the visit that found it
   UWord offset; // of the pointer there
} Visit;

typedef VECTOR(Visit) Visits;

typedef struct {
   BlockId leader;
   Visits visits;     // the first is where the way back must lead,
   Bool is_counted;   // and by a shared_ptr
   UChar* is_visited; // by block id
   UInt current;
   Block scanned;
   Bool is_closed;
   Visit closing;
   VECTOR(CycleLink) links;
   Cycles cycles;
   PairMap by_shape; // counted from 1
} Search;

// Short strings and empty lists point into their own blocks too.
static Bool is_pointer_to_self(const Addr* word, const Addr* end, const Block* block)
{
   const Addr* head = (const Addr*)block->start;
   Bool is_empty_list =
      word == head ? word + 1 < end && word[1] == *word : word == head + 1 && *head == *word;
   return *word == block->start && !is_empty_list;
}

// It has the object's address, and then that of the control block.
static Bool is_shared_pointer(const Addr* word, const Addr* end, const Block* control)
{
   return *word == control->start || (word + 1 < end && word[1] == control->start);
}

static void follow_words(Addr start, Addr end, void* context)
{
   Search* search = context;
   for (const Addr* word = (const Addr*)start; word < (const Addr*)end; word++) {
      Block block;
      if (!leak_search_find(*word, &block))
         continue;
      Visit visit = {block.id, search->current, (Addr)word - search->scanned.start};
      if (block.id == search->visits.items[0].block) {
         // Any longer cycle says more than a pointer to self.
         Bool is_better = !search->is_closed || (search->closing.from == 0 && visit.from != 0);
         Bool is_link = visit.from == 0
            ? is_pointer_to_self(word, (const Addr*)end, &block)
            : !search->is_counted || is_shared_pointer(word, (const Addr*)end, &block);
         if (is_better && is_link) {
            search->is_closed = True;
            search->closing = visit;
         }
      } else if ((leak_search_kind(block.id) == LEAK_INDIRECT || block.id == search->leader) &&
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
   search->links.count = 0;
   for (Visit visit = search->closing;; visit = search->visits.items[visit.from]) {
      Block block;
      block_index_get(search->visits.items[visit.from].block, &block);
      CycleLink link = {type_of_block(&block), visit.offset, 1};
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

// Starts from the same link whichever block happens to lead.
static Cycle shape_of(Search* search)
{
   trace_back(search);
   const CycleLink* links = search->links.items;
   SizeT count = search->links.count;
   SizeT first = count - 1;
   for (SizeT i = count - 1; i-- > 0;) {
      Int order = VG_(strcmp)(links[i].type->label, links[first].type->label);
      if (order < 0 || (order == 0 && links[i].offset < links[first].offset))
         first = i;
   }
   Cycle cycle = {.n_links = MIN_OF(count, MAX_CYCLE_LINKS), .is_truncated = count > MAX_CYCLE_LINKS};
   for (UInt i = 0; i < cycle.n_links; i++)
      cycle.links[i] = links[(first + count - i) % count];
   return cycle;
}

static void record_cycle(Search* search, Cycle shape, Amount lost)
{
   ULong key = 0;
   for (const CycleLink* link = shape.links; link < shape.links + shape.n_links; link++)
      key = identity_with_number(
         identity_with_number(identity_with_number(key, link->type->number), link->offset), link->repeats);
   UWord* number = pair_map_slot(&search->by_shape, shape.is_truncated, key);
   if (!*number) {
      vector_push(&search->cycles, shape);
      *number = search->cycles.count;
   }
   Cycle* cycle = &search->cycles.items[*number - 1];
   cycle->count++;
   cycle->lost.bytes += lost.bytes;
   cycle->lost.blocks += lost.blocks;
}

// Gives all that it has visited.
static Amount search_from(Search* search, BlockId first, Bool is_counted)
{
   Amount visited = {0};
   search->is_closed = False;
   search->is_counted = is_counted;
   search->visits.count = 0;
   vector_push(&search->visits, (Visit){first});
   for (search->current = 0; search->current < search->visits.count; search->current++) {
      block_index_get(search->visits.items[search->current].block, &search->scanned);
      visited.bytes += search->scanned.size;
      visited.blocks++;
      scan_block(&search->scanned, follow_words, search);
   }
   return visited;
}

static void mark_all(Search* search, const Visits* visits, Bool is_visited)
{
   vector_for_each (visit, visits)
      search->is_visited[visit->block] = is_visited;
}

// The shortest cycle is often that of a map or a list with its nodes, which keeps nothing alive. One that
// passes a shared_ptr does.
static void prefer_counted_cycle(Search* search, Cycle* shape)
{
   Visits all = search->visits;
   search->visits = (Visits){0};
   UInt n_tried = 0;
   for (SizeT i = 0; i < all.count && n_tried < MAX_COUNTS_TRIED; i++) {
      Block block;
      block_index_get(all.items[i].block, &block);
      if (!class_is_reference_count(type_of_block(&block)->class_name))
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
   search->leader = leader;
   Amount lost = search_from(search, leader, False);
   Block block;
   if (!search->is_closed || !block_index_get(leader, &block) ||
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

Cycles cycles_find(const LossRecords* records)
{
   Search search = {.is_visited = host_map(leak_search.n_ids)};
   for (BlockId id = 0; id < leak_search.n_ids && records->totals.by_kind[LEAK_DEFINITE].blocks; id++)
      if (leak_search_has(id) && leak_search_kind(id) == LEAK_DEFINITE)
         explain_leader(&search, id, records);
   host_unmap(search.is_visited, leak_search.n_ids);
   vector_free(&search.visits);
   vector_free(&search.links);
   pair_map_free(&search.by_shape);

   vector_sort(&search.cycles, compare_cycles);
   search.cycles.count = MIN_OF(search.cycles.count, MAX_FINDINGS);
   return search.cycles;
}
