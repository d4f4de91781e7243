// SPDX-License-Identifier: GPL-2.0-or-later
// Walks the pointers from the roots, the owning ones first, and gives each block a route.

#include "core/holders/routes.h"

#include "core/holders/classes.h"
#include "core/holders/labels.h"
#include "core/holders/readings.h"

// Without a type, blocks from one stack at more offsets than this are taken for the elements of an array.
enum { MOST_MEMBERS_ALIKE = 8 };

enum { N_PRECEDENTS = 256, CHAIN_CHECK_INTERVAL = 16 };

// A vertex's state is its origin at first, and then the arrival of the best pointer so far.
#define HAS_ARRIVAL (1U << 30)
#define IS_VISITED (1U << 31)
#define NUMBER_BITS (HAS_ARRIVAL - 1)

// The outcome of a recent pointer. Most pointers are just like one before them.
typedef struct {
   UInt from; // the arrival of its source
   UInt origin;
   UWord offset, depth;
   SizeT size;
   UInt arrival;
} Precedent;

typedef struct {
   VECTOR(Vertex) vertices;
   SizeT n_taken;
} Queue;

// What the pointers are being read from: a block, a variable or a root.
typedef struct {
   RouteId route;
   Reading reading;
   ULong kind;     // the same for all sources that are laid out alike
   Bool has_parts; // an offset in it may be a member's
   Bool is_static; // unnamed data, or a variable
   Bool is_whole;  // it lies in memory in one piece
   Addr start;
   const StackSpot* spot;
   UWord run;    // in static data: the offset at which the latest run of like pointers starts
   UInt arrival; // of a block that is read just as the others with that arrival are; or 0
} Source;

typedef struct {
   const HeapGraph* graph;
   Study* study;
   RouteTable table;
   UInt* state; // by vertex
   PairMap arrival_by_pointer;
   Queue queues[N_CLAIMS];
   Source source;
   Vertex current;       // that has the source
   RouteId latest_owned; // by the smart pointer that ends here:
   Addr latest_owner_end;
   Bool is_in_list; // the block has led to another that is read just as it is
   Bool has_found_array;
   Precedent precedents[N_PRECEDENTS];
} Walk;

static UWord part_of(Walk* walk, UWord offset, UInt origin)
{
   const Source* source = &walk->source;
   if (!source->has_parts)
      return 0;
   if (source->is_static && walk->study->origins->list.items[origin].site->live.blocks == 1)
      return offset + 1;
   offset = source->is_static ? source->run : offset;
   Origins* known = walk->study->origins;
   if (pair_map_get(&known->n_offsets_by_origin_and_source, origin, source->kind) > MOST_MEMBERS_ALIKE)
      return 0;
   UWord* is_counted =
      pair_map_slot(&known->is_counted_offset, offset, identity_with_number(source->kind, origin));
   if (UNLIKELY(!*is_counted)) {
      *is_counted = True;
      walk->has_found_array |=
         ++*pair_map_slot(&known->n_offsets_by_origin_and_source, origin, source->kind) > MOST_MEMBERS_ALIKE;
   }
   return offset + 1;
}

ALWAYS_INLINE ULong key_of(const Pointer* pointer)
{
   ULong key = identity_with_number(
      (ULong)pointer->origin << 32 | pointer->companion_of, (UWord)pointer->reading.shape);
   key = identity_with_number(key,
      pointer->part +
         (pointer->reading.start << 2 | pointer->reading.repeats << 1 | pointer->is_from_array) *
            0x100000001ULL);
   for (UInt i = 0; i < pointer->trail.count; i++)
      key = identity_with_number(key, (UWord)pointer->trail.slots[i]);
   return key;
}

ALWAYS_INLINE UInt arrival_for(Walk* walk, const Pointer* pointer)
{
   UWord* number = pair_map_slot(&walk->arrival_by_pointer, pointer->from, key_of(pointer));
   if (UNLIKELY(!*number)) {
      *number = walk->table.routes->arrivals.count;
      vector_push(&walk->table.routes->arrivals, route_table_follow(&walk->table, pointer));
   }
   return *number;
}

static void note_offset(Walk* walk, const Arrival* arrival, UWord offset, const Block* block, UWord depth)
{
   Offsets* known = &walk->table.routes->all.items[arrival->route].offsets;
   if (known->is_mixed || arrival->is_link)
      return;
   const StackSpot* spot = walk->source.spot;
   const Class* class = NULL;
   UWord word;
   if (walk->study->origins->list.items[arrival->origin].type->class_name &&
      view_read(walk->study->view, block->start, &word))
      class = class_of_word(walk->study, word);
   Offsets now = {
      True, False, offset, offset, 0, depth, spot ? spot->binary : NULL, spot ? spot->code : 0, class};
   offsets_add(known, now);
}

static void count_elements(const View* view, Route* route, const ShapeSlot* slot, Addr address)
{
   UWord first, count;
   if (!view_read(view, address, &first) || !view_read(view, address + slot->count_at, &count) ||
      (slot->count_unit && count < first))
      return;
   route->has_elements = True;
   route->n_elements += slot->count_unit ? (count - first) / slot->count_unit : count;
}

ALWAYS_INLINE UInt origin_in(const Walk* walk, UInt state)
{
   return state & HAS_ARRIVAL ? walk->table.routes->arrivals.items[state & NUMBER_BITS].origin : state;
}

ALWAYS_INLINE void offer(Walk* walk, Vertex vertex, UInt arrival)
{
   const Arrival* arrivals = walk->table.routes->arrivals.items;
   UInt state = walk->state[vertex];
   Bool known = (state & HAS_ARRIVAL) != 0;
   Claim claim = arrivals[arrival].claim;
   if (known && ((state & IS_VISITED) || arrivals[state & NUMBER_BITS].claim <= claim))
      return;
   walk->state[vertex] = HAS_ARRIVAL | arrival;
   // Where no block has an owner, the table's pages stay untouched.
   if (known || arrivals[arrival].is_sole_owner)
      walk->table.routes->owner[vertex] = arrivals[arrival].is_sole_owner ? walk->current : 0;
   vector_push(&walk->queues[claim].vertices, vertex);
}

// The pointer is at `address`, which is `offset` bytes into the source. Gives its arrival if that holds for
// all pointers from this offset to such blocks, and else 0.
static UInt follow(Walk* walk, Addr address, UWord offset, const Block* block, UWord depth)
{
   const Source* source = &walk->source;
   Vertex vertex = walk->graph->flow.vertex_of[block->id];
   Pointer pointer;
   reading_find(&source->reading, offset, &pointer.trail);
   const ShapeSlot* slot = pointer.trail.count ? pointer.trail.slots[pointer.trail.count - 1] : NULL;
   // Another process may have changed shared memory since the graph was made.
   if (!vertex || ((walk->state[vertex] & IS_VISITED) && !(slot && slot->kind == SLOT_SHARER)))
      return 0;
   pointer.from = source->route;
   pointer.is_from_array = source->reading.repeats;
   pointer.origin = origin_in(walk, walk->state[vertex]);
   pointer.part = slot ? 0 : part_of(walk, offset, pointer.origin);
   pointer.companion_of =
      slot && slot->kind == SLOT_COMPANION && address == walk->latest_owner_end ? walk->latest_owned : 0;
   pointer.is_by_class = False;
   pointer.reading = pointer.companion_of
      ? (Reading){0}
      : reading_of(walk->study, slot, block, &walk->study->origins->list.items[pointer.origin], depth,
           &pointer.is_by_class);
   UInt number = arrival_for(walk, &pointer);
   const Arrival* arrival = &walk->table.routes->arrivals.items[number];
   if (!slot) {
      note_offset(walk, arrival, offset, block, depth);
   } else if (slot->kind == SLOT_SHARER) {
      walk->latest_owned = arrival->route;
      walk->latest_owner_end = address + sizeof(Addr);
   } else if (slot->has_count && source->is_whole) {
      count_elements(walk->study->view, &walk->table.routes->all.items[arrival->route], slot, address);
   }
   offer(walk, vertex, number);
   Bool is_special = slot && (slot->has_count || slot->kind == SLOT_SHARER || slot->kind == SLOT_COMPANION);
   return is_special || pointer.is_by_class ? 0 : number;
}

ALWAYS_INLINE void follow_words(Addr start, const UWord* words, SizeT count, void* context)
{
   Walk* walk = context;
   const LeakSearch* search = walk->study->search;
   for (SizeT i = 0; i < count; i++) {
      Addr address = start + i * sizeof(UWord);
      UWord value = words[i];
      Block block;
      if (!leak_search_find(search, value, &block))
         continue;
      UInt from = walk->source.arrival;
      UWord offset = address - walk->source.start;
      UWord depth = (value & search->address_bits) - block.start;
      Vertex vertex = walk->graph->flow.vertex_of[block.id];
      UInt origin = origin_in(walk, walk->state[vertex]);
      Precedent* known = &walk->precedents[(from * 7 + offset / sizeof(Addr)) % N_PRECEDENTS];
      if (known->arrival && known->from == from && known->offset == offset && known->origin == origin &&
         known->depth == depth && known->size == block.size) {
         offer(walk, vertex, known->arrival);
         walk->is_in_list = known->arrival == from;
      } else {
         UInt arrival = follow(walk, address, offset, &block, depth);
         if (from && arrival)
            *known = (Precedent){from, origin, offset, depth, block.size, arrival};
      }
   }
}

// The rest of a chain need not be read again.
static void skip_chain(Walk* walk, Vertex vertex, UInt arrival)
{
   Vertex end = heap_graph_end_of_chain(walk->graph, vertex);
   Routes* routes = walk->table.routes;
   Vertex next = vertex + 1;
   if (next >= end || walk->state[next] != (HAS_ARRIVAL | arrival))
      return;
   for (; next + 1 < end && !(walk->state[next + 1] & HAS_ARRIVAL); next++) {
      walk->state[next] = HAS_ARRIVAL | IS_VISITED | arrival;
      if (routes->arrivals.items[arrival].is_sole_owner)
         routes->owner[next + 1] = next;
   }
   walk->current = next - 1;
   offer(walk, next, arrival);
}

ALWAYS_INLINE void visit(Walk* walk, Vertex vertex)
{
   UInt number = walk->state[vertex] & NUMBER_BITS;
   Arrival* arrival = &walk->table.routes->arrivals.items[number];
   walk->state[vertex] |= IS_VISITED;
   if (UNLIKELY(arrival->is_link && !arrival->was_taken))
      route_table_note_link(&walk->table, arrival);
   walk->current = vertex;
   Block block;
   view_get(walk->study->view, walk->graph->flow.subject_of[vertex], &block);
   arrival->has_one_size = !arrival->was_taken || (arrival->has_one_size && arrival->size == block.size);
   arrival->size = block.size;
   arrival->was_taken = True;
   if (walk->source.arrival != number) {
      const Origin* origin = &walk->study->origins->list.items[arrival->origin];
      // Blocks of many sizes from one stack are arrays.
      walk->source = (Source){arrival->route, arrival->reading, origin->type->number,
         .has_parts = origin->site->min_size == origin->site->max_size, .is_whole = True,
         .arrival = arrival->reading.repeats ? 0 : number};
   }
   walk->source.start = block.start;
   if (UNLIKELY(arrival->reading.repeats))
      walk->source.reading.repeats = reading_fits_array(walk->study, arrival->reading, &block);
   walk->is_in_list = False;
   view_scan(walk->study->view, &block, follow_words, walk);
   if (walk->is_in_list && vertex % CHAIN_CHECK_INTERVAL == 0)
      skip_chain(walk, vertex, number);
}

// Each queue is served only when all the better ones are empty.
static void visit_all(Walk* walk)
{
   for (Claim claim = 0; claim < N_CLAIMS;) {
      Queue* queue = &walk->queues[claim];
      if (queue->n_taken == queue->vertices.count) {
         claim++;
         continue;
      }
      Vertex vertex = queue->vertices.items[queue->n_taken++];
      if (queue->n_taken == queue->vertices.count)
         queue->n_taken = queue->vertices.count = 0;
      if (!(walk->state[vertex] & IS_VISITED)) {
         visit(walk, vertex);
         claim = 0;
      }
   }
}

static void read_as_variable(Walk* walk, RouteId root, const Variable* variable)
{
   Bool is_typed = variable && variable->shape;
   walk->source.route = is_typed ? route_table_add_variable(&walk->table, root, variable) : root;
   walk->source.reading.shape = is_typed ? variable->shape : NULL;
}

// Neighbouring pointers to blocks from one stack are a short array, or the ends of one list or tree.
static Bool is_next_in_run(const Walk* walk, const RootPointer* pointer)
{
   const Vertex* vertex_of = walk->graph->flow.vertex_of;
   const RootPointer* before = pointer - 1;
   return before->offset + sizeof(Addr) == pointer->offset && before->depth == pointer->depth &&
      origin_in(walk, walk->state[vertex_of[before->block]]) ==
      origin_in(walk, walk->state[vertex_of[pointer->block]]);
}

static void follow_root(Walk* walk, const Root* root, RouteId route)
{
   const RootName* name = &root->name;
   Bool is_static = name->kind != HOLDER_MAPPING && root_has_offsets(name);
   walk->source =
      (Source){.kind = name->identity, .has_parts = is_static, .is_static = is_static, .is_whole = True};
   read_as_variable(walk, route, name->variable);
   for (SizeT i = 0; i < root->pointers.count; i++) {
      const RootPointer* pointer = &root->pointers.items[i];
      UWord offset = pointer->offset;
      if (i < root->spots.count) {
         const StackSpot* spot = walk->source.spot = &root->spots.items[i];
         read_as_variable(walk, route, spot->variable);
         walk->source.has_parts = spot->binary != NULL;
         walk->source.is_whole = spot->is_whole;
         offset = spot->offset;
      }
      Block block;
      view_get(walk->study->view, pointer->block, &block);
      if (i == 0 || !is_next_in_run(walk, pointer))
         walk->source.run = offset;
      follow(walk, name->address + pointer->offset, offset, &block, pointer->depth);
   }
}

// The vertices are numbered so that each lost structure starts with its leader.
static void follow_lost(Walk* walk, RouteId route, Vertex first)
{
   for (Vertex vertex = first; vertex < walk->graph->flow.n_vertices; vertex++) {
      if (walk->state[vertex] & HAS_ARRIVAL)
         continue;
      Block block;
      view_get(walk->study->view, walk->graph->flow.subject_of[vertex], &block);
      walk->source = (Source){route};
      follow(walk, 0, 0, &block, 0);
      visit_all(walk);
   }
}

// The lasting roots compete with each other. Each of the others only gets what those before it have left.
static void walk_from_roots(Walk* walk)
{
   const HeapGraph* graph = walk->graph;
   for (UInt i = 0; i < graph->roots.count; i++) {
      const Root* root = &graph->roots.items[i];
      if (root->name.kind >= HOLDER_STACK)
         visit_all(walk);
      Vertex vertex = graph->flow.vertex_of[graph->n_ids + i];
      RouteId route = route_table_add_root(&walk->table, root);
      walk->state[vertex] = HAS_ARRIVAL | IS_VISITED | walk->table.routes->arrivals.count;
      vector_push(&walk->table.routes->arrivals, (Arrival){route});
      walk->current = vertex;
      follow_root(walk, root, route);
      if (root->name.kind == HOLDER_LOST)
         follow_lost(walk, route, vertex + 1);
   }
}

// Only if another process has changed shared memory since the graph was made can a block have been missed.
static void settle(Walk* walk, Bool keeps_origins)
{
   Routes* routes = walk->table.routes;
   for (Vertex vertex = 1; vertex < walk->graph->flow.n_vertices; vertex++) {
      UInt* state = &walk->state[vertex];
      if (UNLIKELY(!(*state & HAS_ARRIVAL))) {
         Arrival arrival = route_table_follow(&walk->table, &(Pointer){.origin = *state});
         *state = HAS_ARRIVAL | routes->arrivals.count;
         vector_push(&routes->arrivals, arrival);
      }
      *state = keeps_origins ? origin_in(walk, *state) : *state & NUMBER_BITS;
   }
}

// Gives whether the routes stand.
static Bool walk_once(Routes* routes, HeapGraph* graph, const UInt* family, Bool may_retry)
{
   *routes = (Routes){graph->study->symbols->names, .owner = flow_graph_table(&graph->flow, sizeof(Vertex))};
   Walk walk = {graph, graph->study, {routes, graph->study->origins, family}, graph->origin};
   vector_push(&routes->all, (Route){0});
   vector_push(&routes->arrivals, (Arrival){0});
   walk_from_roots(&walk);
   Bool needs_retry = may_retry && walk.has_found_array;
   settle(&walk, needs_retry);
   for (Claim claim = 0; claim < N_CLAIMS; claim++)
      vector_free(&walk.queues[claim].vertices);
   pair_map_free(&walk.arrival_by_pointer);
   pair_map_free(&walk.table.by_identity);
   return !needs_retry;
}

Routes routes_find(HeapGraph* graph, const UInt* family)
{
   Routes routes;
   // The first elements of an array that it has newly recognised were still taken for members.
   if (!walk_once(&routes, graph, family, True)) {
      routes_free(&routes, graph);
      walk_once(&routes, graph, family, False);
   }
   return routes;
}

void routes_free(Routes* routes, const HeapGraph* graph)
{
   vector_free(&routes->arrivals);
   flow_graph_free_table(&graph->flow, routes->owner, sizeof(Vertex));
   vector_free(&routes->all);
}
