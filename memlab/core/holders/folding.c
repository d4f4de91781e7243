// SPDX-License-Identifier: GPL-2.0-or-later
// Folds the dominator tree into a tree of groups of like blocks.

#include "core/holders/folding.h"

#include "core/holders/labels.h"
#include "core/holders/unused.h"

// Beyond these limits, blocks join their holder's group.
enum { MAX_DEPTH = 24, MAX_GROUPS = 100000 };

typedef struct {
   const HeapGraph* graph;
   const Origins* origins;
   const UseAccounts* use;
   Folded result;
   UInt* family; // by type number: an earlier type of its family, or itself; later the family's identity
   UInt* entry;  // by vertex
   Sharers* sharers;
   // The values of these count from 1.
   PairMap group_by_identity;
   PairMap portion_by_holder_and_origin;
} Folder;

static UInt family_of(const Folder* folder, UInt type)
{
   while (folder->family[type] != type)
      type = folder->family[type] = folder->family[folder->family[type]];
   return type;
}

static Bool could_be_one_structure(const Origin* a, const Origin* b)
{
   if (a->type->class_name && b->type->class_name)
      return True;
   return a->site->min_size == b->site->max_size && a->site->max_size == b->site->min_size;
}

// The nodes of one list may come from several calls, and so have several types. Types that hold each other
// are joined into a family, whose blocks fold into one group.
static void find_families(Folder* folder)
{
   const HeapGraph* graph = folder->graph;
   for (UInt type = 0; type < folder->origins->n_types; type++)
      folder->family[type] = type;
   PairMap holds = {0};
   for (Vertex vertex = 1; vertex < graph->flow.n_vertices; vertex++) {
      Vertex holder = heap_graph_dominator(graph, vertex);
      if (!holder || graph->origin[holder] == graph->origin[vertex] || heap_graph_root(graph, holder))
         continue;
      const Origin* outer = &folder->origins->list.items[graph->origin[holder]];
      const Origin* inner = &folder->origins->list.items[graph->origin[vertex]];
      if (outer->type == inner->type || !could_be_one_structure(outer, inner))
         continue;
      *pair_map_slot(&holds, outer->type->number, inner->type->number) = True;
      if (pair_map_get(&holds, inner->type->number, outer->type->number)) {
         UInt a = family_of(folder, outer->type->number);
         UInt b = family_of(folder, inner->type->number);
         folder->family[MAX_OF(a, b)] = MIN_OF(a, b);
      }
   }
   pair_map_free(&holds);
   for (UInt type = 0; type < folder->origins->n_types; type++)
      folder->family[type] = family_of(folder, type);
}

// A family takes the identity of its oldest type. Where that is unknown, it takes the lowest.
static void identify_families(Folder* folder)
{
   const Origins* origins = folder->origins;
   UInt* identity = host_alloc((origins->n_types + 1) * sizeof(UInt));
   vector_for_each (origin, &origins->list) {
      const BlockType* type = origin->type;
      UInt* known = &identity[folder->family[type->number]];
      if (origins->is_used_once ? !*known || type->identity < *known
                                : folder->family[type->number] == type->number)
         *known = type->identity;
   }
   for (UInt type = 0; type < origins->n_types; type++)
      folder->family[type] = identity[folder->family[type]];
   host_free(identity);
}

static UInt group_for(Folder* folder, Group group)
{
   UWord* number = pair_map_slot(&folder->group_by_identity, group.parent, group.identity);
   if (!*number) {
      vector_push(&folder->result.groups, group);
      *number = folder->result.groups.count;
   }
   return *number - 1;
}

static UInt group_of_root(Folder* folder, const Root* root, RouteId route)
{
   return group_for(
      folder, (Group){root->name.identity, NO_NODE, root->name.kind, .route = route, .root = root});
}

static UInt group_of_sharers(Folder* folder, Vertex vertex)
{
   if (!folder->sharers)
      folder->sharers = sharing_find(folder->graph);
   const Sharers* sharers = &folder->sharers[vertex];
   // A sum, so that their order does not matter.
   ULong identity = sharers->roots[MAX_NAMED_HOLDERS] != 0;
   for (UInt i = 0; i < MAX_NAMED_HOLDERS && sharers->roots[i]; i++)
      identity += heap_graph_root(folder->graph, sharers->roots[i])->name.identity;
   return group_for(folder,
      (Group){identity_with_number(identity, HOLDER_SHARED), NO_NODE, HOLDER_SHARED, .sharers = *sharers});
}

static const Route* route_at(const Folder* folder, RouteId id)
{
   return &folder->result.routes.all.items[id];
}

// Where the pointers have no names, blocks of one family are taken for one structure.
static Bool belongs_in(const Folder* folder, const Group* group, RouteId id)
{
   const Route* route = route_at(folder, id);
   const Route* own = route_at(folder, group->route);
   return group->route == id ||
      (!route->step && own->join != JOIN_OBJECT && own->family == route->family &&
         (!own->step || own->join == JOIN_NOTHING));
}

static Bool is_pointed_at_by(const Folder* folder, const Route* route, const Group* holder)
{
   const Route* source = route_at(folder, route->parent);
   if (holder->kind != HOLDER_BLOCKS)
      return holder->root &&
         (route->parent == holder->route || (!source->has_blocks && source->parent == holder->route));
   return source->has_blocks && belongs_in(folder, holder, route->parent);
}

// A block that is held, at any distance, by a block of its own structure goes into that one's group.
static UInt group_under(Folder* folder, UInt holder, RouteId id)
{
   const Route* route = route_at(folder, id);
   Group* groups = folder->result.groups.items;
   ASSERT(groups);
   for (UInt above = holder; groups[above].kind == HOLDER_BLOCKS; above = groups[above].parent) {
      if (belongs_in(folder, &groups[above], id)) {
         groups[above].is_folded = True;
         return above;
      }
   }
   Bool is_direct = is_pointed_at_by(folder, route, &groups[holder]);
   ULong key =
      route->step ? route->identity : identity_with_number(route->family, is_direct ? route->part : 0);
   ULong identity = identity_with_number(groups[holder].identity, key);
   Bool is_full = groups[holder].depth >= MAX_DEPTH || folder->result.groups.count >= MAX_GROUPS;
   if (is_full && groups[holder].kind == HOLDER_BLOCKS &&
      !pair_map_get(&folder->group_by_identity, holder, identity))
      return holder;
   return group_for(folder,
      (Group){
         identity, holder, HOLDER_BLOCKS, groups[holder].depth + 1, .route = id, .is_direct = is_direct});
}

ALWAYS_INLINE UInt place_block(Folder* folder, Vertex vertex, UInt holder, const Arrival* arrival)
{
   UInt origin = arrival->origin;
   RouteId route = arrival->route;
   UWord* number = pair_map_slot(&folder->portion_by_holder_and_origin, route, (ULong)holder << 32 | origin);
   if (UNLIKELY(!*number)) {
      UInt group = group_under(folder, holder, route);
      folder->result.groups.items[group].has_other_routes |=
         folder->result.groups.items[group].route != route;
      vector_push(
         &folder->result.portions, (Portion){group, origin, folder->origins->list.items[origin].site->id});
      *number = folder->result.portions.count;
   }
   Portion* portion = &folder->result.portions.items[*number - 1];
   Block block = {.size = arrival->size};
   if (!arrival->has_one_size || UNLIKELY(folder->use))
      view_get(folder->graph->study->view, folder->graph->flow.subject_of[vertex], &block);
   portion->amount.bytes += block.size;
   portion->amount.blocks++;
   if (UNLIKELY(folder->use))
      unused_add(&portion->unused, unused_of_block(folder->graph->study->view, &block));
   return portion->group;
}

// What a container or a unique pointer owns is freed when that lets go, whatever else points at it.
ALWAYS_INLINE Vertex holder_of(const Folder* folder, Vertex vertex)
{
   Vertex owner = folder->result.routes.owner[vertex];
   return owner ? owner : heap_graph_dominator(folder->graph, vertex);
}

ALWAYS_INLINE UInt group_of(const Folder* folder, Vertex vertex)
{
   return folder->entry[vertex] & ~IS_PLACED;
}

ALWAYS_INLINE void place_vertex(Folder* folder, Vertex vertex, Vertex holder)
{
   const Arrival* arrival = &folder->result.routes.arrivals.items[folder->entry[vertex]];
   const Root* root = heap_graph_root(folder->graph, vertex);
   folder->entry[vertex] = IS_PLACED |
      (root ? group_of_root(folder, root, arrival->route)
            : place_block(folder, vertex,
                 holder ? group_of(folder, holder) : group_of_sharers(folder, vertex), arrival));
}

// A holder must be placed first. A dominator has a lower number, but an owner need not.
static void place_vertices(Folder* folder)
{
   VECTOR(Vertex) waiting = {0};
   folder->entry[0] = IS_PLACED;
   for (Vertex first = 1; first < folder->graph->flow.n_vertices; first++) {
      for (Vertex vertex = first; !(folder->entry[vertex] & IS_PLACED);) {
         Vertex holder = holder_of(folder, vertex);
         if (LIKELY(folder->entry[holder] & IS_PLACED)) {
            place_vertex(folder, vertex, holder);
            vertex = waiting.count > 0 ? waiting.items[--waiting.count] : 0;
         } else if (waiting.count < folder->graph->flow.n_vertices) {
            vector_push(&waiting, vertex);
            vertex = holder;
         } else {
            // Only a change to shared memory during the analysis can make holders hold each other.
            folder->result.routes.owner[first] = 0;
            waiting.count = 0;
            vertex = first;
         }
      }
   }
   vector_free(&waiting);
}

static void note_root_pointers(Folder* folder)
{
   const HeapGraph* graph = folder->graph;
   for (UInt i = 0; i < graph->roots.count; i++) {
      Vertex root = graph->flow.vertex_of[graph->n_ids + i];
      vector_for_each (pointer, &graph->roots.items[i].pointers) {
         Vertex target = graph->flow.vertex_of[pointer->block];
         if (holder_of(folder, target) != root)
            continue;
         Group* group = &folder->result.groups.items[group_of(folder, target)];
         group->n_root_pointers++;
         group->root_offset = pointer->offset;
      }
   }
}

static Bool is_pointed_at_by_dominator(const HeapGraph* graph, Vertex vertex)
{
   flow_graph_for_each_edge_into (edge, &graph->flow, vertex)
      if (edge.source == heap_graph_dominator(graph, vertex))
         return True;
   return False;
}

static void note_references(Folder* folder)
{
   const HeapGraph* graph = folder->graph;
   PairMap numbers = {0};
   ASSERT(folder->result.groups.items);
   for (Vertex vertex = 1; vertex < graph->flow.n_vertices; vertex++) {
      if (is_pointed_at_by_dominator(graph, vertex) || folder->result.routes.owner[vertex])
         continue;
      UInt target = group_of(folder, vertex);
      flow_graph_for_each_edge_into (edge, &graph->flow, vertex) {
         UInt source = group_of(folder, edge.source);
         if (source == target) {
            folder->result.groups.items[target].is_folded = True;
            continue;
         }
         UWord* number = pair_map_slot(&numbers, target, source);
         if (!*number) {
            vector_push(&folder->result.references, (Reference){target, source});
            *number = folder->result.references.count;
         }
         folder->result.references.items[*number - 1].n_pointers++;
      }
   }
   pair_map_free(&numbers);
}

Folded folding_run(HeapGraph* graph)
{
   // Each vertex's group takes the place of its origin, which saves a table.
   const Origins* origins = graph->study->origins;
   Folder folder = {graph, origins, graph->study->view->ledger->use,
      .family = host_alloc((origins->n_types + 1) * sizeof(UInt)), .entry = graph->origin};
   find_families(&folder);
   identify_families(&folder);
   folder.result.routes = routes_find(graph, folder.family);
   place_vertices(&folder);
   note_root_pointers(&folder);
   note_references(&folder);

   host_free(folder.family);
   if (folder.sharers)
      flow_graph_free_table(&graph->flow, folder.sharers, sizeof(Sharers));
   pair_map_free(&folder.group_by_identity);
   pair_map_free(&folder.portion_by_holder_and_origin);
   return folder.result;
}

void folding_free(Folded* folded, const HeapGraph* graph)
{
   routes_free(&folded->routes, graph);
   vector_free(&folded->groups);
   vector_free(&folded->portions);
   vector_free(&folded->references);
}
