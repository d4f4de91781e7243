// SPDX-License-Identifier: GPL-2.0-or-later
// Walks the pointers from the roots, the owning ones first, and gives each block a route.

#include "core/holders/routes.h"

#include "core/holders/walk.h"
#include "core/look_ahead.h"

ALWAYS_INLINE void follow_words(Addr start, const UWord* words, SizeT count, void* context)
{
   Walk* walk = context;
   const LeakSearch* search = walk->study->search;
   for (SizeT i = 0; i < count; i++) {
      Addr address = start + i * sizeof(UWord);
      UWord value = words[i];
      Block block;
      look_ahead_in_span(search->view, words, i, count, walk->graph->flow.vertex_of, sizeof(Vertex));
      if (!leak_search_find(search, value, &block))
         continue;
      UInt from = walk->source.extent ? 0 : walk->source.arrival;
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
         UInt arrival = walk_follow(walk, address, offset, &block, depth);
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
   walk->source.extent =
      arrival->reading.shape && arrival->reading.shape->is_inside ? word_map_get(&walk->extents, vertex) : 0;
   if (UNLIKELY(walk->source.extent))
      word_map_remove(&walk->extents, vertex);
   if (UNLIKELY(arrival->reading.repeats))
      walk->source.reading.repeats = reading_fits_array(walk->study, arrival->reading, &block);
   walk->is_in_list = False;
   view_scan(walk->study->view, &block, follow_words, walk);
   if (walk->is_in_list && vertex % CHAIN_CHECK_INTERVAL == 0)
      skip_chain(walk, vertex, number);
}

ALWAYS_INLINE void look_ahead_in_queue(const Walk* walk, const Queue* queue)
{
   const FlowGraph* flow = &walk->graph->flow;
   const View* view = walk->study->view;
   BlockId ids[2 * BATCH];
   if (queue->n_taken % BATCH != 0 || queue->n_taken + COUNT_OF(ids) > queue->vertices.count ||
      !view->expect_block)
      return;
   for (SizeT i = 0; i < COUNT_OF(ids); i++)
      ids[i] = flow->subject_of[queue->vertices.items[queue->n_taken + i]];
   look_ahead_at_blocks((LookAhead){view, flow->vertex_of, sizeof(Vertex)}, ids);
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
      look_ahead_in_queue(walk, queue);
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
      walk_follow(walk, name->address + pointer->offset, offset, &block, pointer->depth);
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
      walk_follow(walk, 0, 0, &block, 0);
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
   word_map_free(&walk.extents);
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
