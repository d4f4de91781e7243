// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps the biggest groups as the tree that reports show, and names them.

#include "core/holders/tree.h"

#include "core/holders/labels.h"
#include "core/holders/paths.h"

// Each kept node, and the top of the tree, may get one more child that sums up the smaller groups.
enum { MAX_KEPT = (MAX_HOLDER_NODES - 1) / 2 };

typedef struct {
   UInt group;
   Amount own, retained;
   Unused unused; // of what it retains
} Rank;

typedef struct {
   const HeapGraph* graph;
   const View* view;
   Folded* folded;
   HolderTree tree;
   Rank* ranks;
   UInt n_kept;
   UInt* node_of;     // by group
   UInt* n_groups_of; // by route
   UInt* way_of;      // by route, plus 1
} Builder;

static void add_amount(Amount* sum, Amount amount)
{
   sum->bytes += amount.bytes;
   sum->blocks += amount.blocks;
}

// A parent is at least as big as its child, and earlier, so it sorts first.
static Int compare_ranks(const void* left, const void* right)
{
   const Rank* a = left;
   const Rank* b = right;
   if (a->retained.bytes != b->retained.bytes)
      return COMPARE(b->retained.bytes, a->retained.bytes);
   if (a->retained.blocks != b->retained.blocks)
      return COMPARE(b->retained.blocks, a->retained.blocks);
   return COMPARE(a->group, b->group);
}

static void rank_groups(Builder* builder)
{
   const Folded* folded = builder->folded;
   Rank* ranks = builder->ranks;
   vector_for_each (portion, &folded->portions) {
      add_amount(&ranks[portion->group].own, portion->amount);
      unused_add(&ranks[portion->group].unused, portion->unused);
   }
   for (UInt group = folded->groups.count; group-- > 0;) {
      UInt parent = folded->groups.items[group].parent;
      ranks[group].group = group;
      add_amount(&ranks[group].retained, ranks[group].own);
      add_amount(parent == NO_NODE ? &builder->tree.total : &ranks[parent].retained, ranks[group].retained);
      if (parent != NO_NODE)
         unused_add(&ranks[parent].unused, ranks[group].unused);
   }
   host_sort(ranks, folded->groups.count, sizeof(Rank), compare_ranks);
}

static void add_to_rest(HolderTree* tree, UInt* rest, UInt parent, const Rank* rank)
{
   if (!*rest) {
      ULong identity =
         identity_with_text(parent == NO_NODE ? 0 : tree->nodes.items[parent].identity, "other");
      *rest = tree->nodes.count;
      vector_push(&tree->nodes, (HolderNode){identity, parent, HOLDER_OTHER, "smaller holders"});
   }
   add_amount(&tree->nodes.items[*rest].own, rank->retained);
   add_amount(&tree->nodes.items[*rest].retained, rank->retained);
   unused_add(&tree->nodes.items[*rest].unused, rank->unused);
}

static void add_nodes(Builder* builder)
{
   UInt rest_under[MAX_KEPT + 1] = {0}; // the last is for the top
   for (UInt i = 0; i < builder->folded->groups.count; i++) {
      const Rank* rank = &builder->ranks[i];
      const Group* group = &builder->folded->groups.items[rank->group];
      UInt parent = group->parent == NO_NODE ? NO_NODE : builder->node_of[group->parent];
      builder->node_of[rank->group] = NO_NODE;
      if (rank->retained.blocks == 0)
         continue;
      if (i < MAX_KEPT) {
         builder->node_of[rank->group] = builder->n_kept++;
         vector_push(&builder->tree.nodes,
            (HolderNode){group->identity, parent, group->kind, NULL, rank->own, rank->retained, rank->unused,
               .is_folded = group->is_folded});
      } else if (parent != NO_NODE || group->parent == NO_NODE) {
         add_to_rest(&builder->tree, &rest_under[MIN_OF(parent, MAX_KEPT)], parent, rank);
      }
   }
}

static Int compare_portions(const void* left, const void* right)
{
   const Portion* a = left;
   const Portion* b = right;
   return a->group != b->group ? COMPARE(a->group, b->group) : COMPARE(a->site, b->site);
}

static void offer_stack(HolderNode* node, const BlockType* type, SiteShare share)
{
   node->is_mixed |= node->type && node->type != type;
   for (UInt i = 0; i < MAX_NODE_STACKS && share.site; i++) {
      if (node->stacks[i].site && node->stacks[i].amount.bytes >= share.amount.bytes)
         continue;
      if (i == 0)
         node->type = type;
      SiteShare displaced = node->stacks[i];
      node->stacks[i] = share;
      share = displaced;
   }
}

static void add_stacks(Builder* builder)
{
   Folded* folded = builder->folded;
   vector_sort(&folded->portions, compare_portions);
   const Portion* end = folded->portions.items + folded->portions.count;
   for (const Portion *first = folded->portions.items, *next; first < end; first = next) {
      const Origin* origin = &builder->graph->study->origins->list.items[first->origin];
      SiteShare share = {origin->site};
      Bool is_mixed = False;
      for (next = first; next < end && compare_portions(first, next) == 0; next++) {
         add_amount(&share.amount, next->amount);
         is_mixed |= next->origin != first->origin;
      }
      if (builder->node_of[first->group] != NO_NODE) {
         HolderNode* node = &builder->tree.nodes.items[builder->node_of[first->group]];
         node->is_mixed |= is_mixed;
         offer_stack(node, origin->type, share);
      }
   }
}

static Int compare_references(const void* left, const void* right)
{
   const Reference* a = left;
   const Reference* b = right;
   return a->n_pointers != b->n_pointers ? COMPARE(b->n_pointers, a->n_pointers)
                                         : COMPARE(a->source, b->source);
}

static Bool is_below(const HolderTree* tree, UInt node, UInt ancestor)
{
   while (node != NO_NODE && node != ancestor)
      node = tree->nodes.items[node].parent;
   return node == ancestor;
}

static void add_referrers(Builder* builder)
{
   ASSERT(builder->tree.nodes.items);
   vector_sort(&builder->folded->references, compare_references);
   vector_for_each (reference, &builder->folded->references) {
      UInt target = builder->node_of[reference->target];
      UInt source = builder->node_of[reference->source];
      if (target == NO_NODE || source == NO_NODE || is_below(&builder->tree, source, target))
         continue;
      Referrer* referrers = builder->tree.nodes.items[target].referrers;
      UInt n_used = 0;
      while (n_used < MAX_REFERRERS && referrers[n_used].n_pointers)
         n_used++;
      if (n_used < MAX_REFERRERS)
         referrers[n_used] = (Referrer){source, reference->n_pointers};
   }
}

static const Group* group_of_node(const Builder* builder, UInt node)
{
   return &builder->folded->groups.items[builder->ranks[node].group];
}

static void name_root(const Builder* builder, HolderNode* node, const RootName* name)
{
   node->root = *name;
   node->label = root_label(builder->view, name);
   node->place = name->variable ? name->variable->place : (Place){0};
}

static void name_shared(const Builder* builder, HolderNode* node, const Sharers* sharers)
{
   Names* names = builder->view->symbols->names;
   UInt count = 0;
   for (; count < MAX_NAMED_HOLDERS && sharers->roots[count]; count++)
      node->holders[count] =
         root_label(builder->view, &heap_graph_root(builder->graph, sharers->roots[count])->name);
   node->has_more_holders = sharers->roots[MAX_NAMED_HOLDERS] != 0;
   node->label = label_format(names, "shared by %s", node->holders[0]);
   for (UInt i = 1; i < count; i++) {
      Bool is_last = i + 1 == count && !node->has_more_holders;
      node->label = label_format(names, "%s%s%s", node->label, is_last ? " and " : ", ", node->holders[i]);
   }
   if (node->has_more_holders)
      node->label = label_format(names, "%s and others", node->label);
}

// NOLINTNEXTLINE(misc-no-recursion): routes are not deep
static UInt way_of(Builder* builder, RouteId id)
{
   const Route* routes = builder->folded->routes.all.items;
   const Route* route = &routes[id];
   if (builder->way_of[id] || !route->offsets.is_known || route->step)
      return builder->way_of[id];
   const Root* root = routes[route->parent].root;
   Way way = {root ? 0 : way_of(builder, route->parent), root ? root->name : (RootName){0}, route->offsets};
   vector_push(&builder->tree.ways, way);
   return builder->way_of[id] = builder->tree.ways.count;
}

// The name at the start of a step such as ".names[*].text".
static const HChar* first_member(Names* names, const HChar* step)
{
   if (step[0] != '.')
      return NULL;
   HChar* name = text_copy(step + 1);
   name[strcspn(name, ".[")] = '\0';
   const HChar* member = label_format(names, "%s", name);
   host_free(name);
   return member;
}

static void name_by_route(Builder* builder, HolderNode* node, const Group* group)
{
   const Routes* routes = &builder->folded->routes;
   const Route* route = &routes->all.items[group->route];
   node->path = path_of(routes, route);
   node->type_name = route->container ? route->container : route->shape ? route->shape->name : NULL;
   // The node's blocks are a container's own parts, which point at each other as a matter of course.
   node->is_folded &= route->join != JOIN_OBJECT;
   if (!node->path) {
      node->way = group->has_other_routes ? 0 : way_of(builder, group->route);
      return;
   }
   node->is_folded = route->is_folded || (node->is_folded && route->join == JOIN_NOTHING);
   // A step with no member of its own, as from a pointer to a container, was declared with the one before.
   while (!route->place.file && route->step &&
      (!route->step[0] || route->is_from_array || !routes->all.items[route->parent].has_blocks))
      route = &routes->all.items[route->parent];
   node->place = route->place;
   route = &routes->all.items[group->route];
   node->has_elements = route->has_elements && builder->n_groups_of[group->route] == 1;
   node->n_elements = route->n_elements;
}

static void name_blocks(Builder* builder, HolderNode* node, const Group* group, const Group* parent)
{
   Names* names = builder->view->symbols->names;
   node->label = node->is_mixed ? label_format(names, "%s and others", node->type->label) : node->type->label;
   name_by_route(builder, node, group);
   const Route* route = &builder->folded->routes.all.items[group->route];
   if (parent->root && root_has_offsets(&parent->root->name)) {
      node->has_offset = group->n_root_pointers == 1;
      node->offset = group->root_offset;
      node->member = group->is_direct && route->step ? first_member(names, route->step) : NULL;
   } else if (parent->kind == HOLDER_BLOCKS && group->is_direct && route->part) {
      node->has_offset = True;
      node->offset = route->part - 1;
   }
}

static void name_nodes(Builder* builder)
{
   for (UInt i = 0; i < builder->n_kept; i++) {
      HolderNode* node = &builder->tree.nodes.items[i];
      const Group* group = group_of_node(builder, i);
      if (group->root)
         name_root(builder, node, &group->root->name);
      else if (group->kind == HOLDER_SHARED)
         name_shared(builder, node, &group->sharers);
      else
         name_blocks(builder, node, group, group_of_node(builder, node->parent));
   }
}

static void note_nodes_of_blocks(const Builder* builder, UShort* node_by_block)
{
   const HeapGraph* graph = builder->graph;
   const Folded* folded = builder->folded;
   for (UInt group = 0; group < folded->groups.count; group++) {
      UInt parent = folded->groups.items[group].parent;
      if (builder->node_of[group] == NO_NODE && parent != NO_NODE)
         builder->node_of[group] = builder->node_of[parent] | IS_BELOW_NODE;
   }
   for (Vertex vertex = 1; vertex < graph->flow.n_vertices; vertex++)
      if (!heap_graph_root(graph, vertex))
         node_by_block[graph->flow.subject_of[vertex]] = builder->node_of[graph->origin[vertex] & ~IS_PLACED];
   graph->study->origins->class_by_word = graph->study->class_by_word;
   graph->study->class_by_word = (WordMap){0};
}

HolderTree tree_make(const HeapGraph* graph, Folded* folded)
{
   Builder builder = {graph, graph->study->view, folded,
      .ranks = host_alloc(folded->groups.count * sizeof(Rank)),
      .node_of = host_alloc(folded->groups.count * sizeof(UInt))};
   builder.n_groups_of = host_alloc(folded->routes.all.count * sizeof(UInt));
   builder.way_of = host_alloc(folded->routes.all.count * sizeof(UInt));
   vector_for_each (group, &folded->groups)
      builder.n_groups_of[group->route]++;
   rank_groups(&builder);
   add_nodes(&builder);
   add_stacks(&builder);
   add_referrers(&builder);
   name_nodes(&builder);
   if (graph->study->origins->node_by_block)
      note_nodes_of_blocks(&builder, graph->study->origins->node_by_block);
   host_free(builder.n_groups_of);
   host_free(builder.way_of);
   host_free(builder.ranks);
   host_free(builder.node_of);
   return builder.tree;
}
