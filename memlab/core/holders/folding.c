// SPDX-License-Identifier: GPL-2.0-or-later
// Folds the dominator tree into a tree of groups of like blocks.

#include "core/holders/folding.h"

#include "core/holders/labels.h"

// Beyond these limits, blocks join their holder's group.
enum { MAX_DEPTH = 24, MAX_GROUPS = 100000 };

typedef struct {
   const HeapGraph* graph;
   const Origins* origins;
   Folded result;
   UInt* family;   // by type number: an earlier type of its family, or itself
   UInt* group_of; // by vertex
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
      Vertex holder = graph->dominator[vertex];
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

static UInt group_of_root(Folder* folder, const Root* root)
{
   return group_for(folder, (Group){root->name.identity, NO_NODE, root->name.kind, .root = root});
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

// A block that is held, at any distance, by a block of its own family goes into that one's group.
static UInt group_under(Folder* folder, UInt holder, UWord part, const BlockType* type)
{
   UInt family = family_of(folder, type->number);
   Group* groups = folder->result.groups.items;
   ASSERT(groups);
   for (UInt above = holder; groups[above].kind == HOLDER_BLOCKS; above = groups[above].parent) {
      if (groups[above].family == family) {
         groups[above].is_folded = True;
         return above;
      }
   }
   ULong identity = identity_with_number(identity_with_number(groups[holder].identity, part), family);
   Bool is_full = groups[holder].depth >= MAX_DEPTH || folder->result.groups.count >= MAX_GROUPS;
   if (is_full && groups[holder].kind == HOLDER_BLOCKS &&
      !pair_map_get(&folder->group_by_identity, holder, identity))
      return holder;
   return group_for(folder, (Group){identity, holder, HOLDER_BLOCKS, groups[holder].depth + 1, family});
}

static UInt place_block(Folder* folder, Vertex vertex, UInt holder, UWord part)
{
   UInt origin = folder->graph->origin[vertex];
   UWord* number = pair_map_slot(&folder->portion_by_holder_and_origin, part, (ULong)holder << 32 | origin);
   if (UNLIKELY(!*number)) {
      UInt group = group_under(folder, holder, part, folder->origins->list.items[origin].type);
      vector_push(
         &folder->result.portions, (Portion){group, origin, folder->origins->list.items[origin].site->id});
      *number = folder->result.portions.count;
   }
   Portion* portion = &folder->result.portions.items[*number - 1];
   Block block;
   view_get(folder->graph->study->view, folder->graph->flow.subject_of[vertex], &block);
   portion->amount.bytes += block.size;
   portion->amount.blocks++;
   return portion->group;
}

// Gives a number that differs for the members of a global, and is the same for the elements of an array.
// Without debug information, a pointer counts as a member if its block is the only live one from its site.
static UWord part_of_root(const RootName* name, UWord offset, const Site* site)
{
   if (name->kind != HOLDER_GLOBAL && name->kind != HOLDER_DATA)
      return 0;
   const Declaration* declaration = name->declaration;
   if (!declaration || !declaration->file)
      return site->live.blocks == 1 ? offset : 0;
   const Member* member = declaration_member(declaration, offset);
   return member ? member->offset : 0;
}

// The vertices from the root's own up to `end` were first reached from it, in the order of its pointers.
static void place_from_root(Folder* folder, const Root* root, Vertex root_vertex, Vertex end)
{
   const HeapGraph* graph = folder->graph;
   UInt* group_of = folder->group_of;
   group_of[root_vertex] = group_of_root(folder, root);
   const RootPointer* pointer = root->pointers.items;
   UWord part = 0;
   for (Vertex vertex = root_vertex + 1; vertex < end; vertex++) {
      if (pointer && graph->flow.parent[vertex] == root_vertex) {
         while (pointer->block != graph->flow.subject_of[vertex])
            pointer++;
         part = part_of_root(
            &root->name, pointer->offset, folder->origins->list.items[graph->origin[vertex]].site);
      }
      Vertex holder = graph->dominator[vertex];
      group_of[vertex] = place_block(folder, vertex,
         holder ? group_of[holder] : group_of_sharers(folder, vertex), holder == root_vertex ? part : 0);
   }
}

static void place_vertices(Folder* folder)
{
   const HeapGraph* graph = folder->graph;
   const Vertex* root_vertices = &graph->flow.vertex_of[graph->n_ids];
   for (UInt i = 0; i < graph->roots.count; i++)
      place_from_root(folder, &graph->roots.items[i], root_vertices[i],
         i + 1 < graph->roots.count ? root_vertices[i + 1] : graph->flow.n_vertices);
}

static void note_root_pointers(Folder* folder)
{
   const HeapGraph* graph = folder->graph;
   for (UInt i = 0; i < graph->roots.count; i++) {
      Vertex root = graph->flow.vertex_of[graph->n_ids + i];
      vector_for_each (pointer, &graph->roots.items[i].pointers) {
         Vertex target = graph->flow.vertex_of[pointer->block];
         if (graph->dominator[target] != root)
            continue;
         Group* group = &folder->result.groups.items[folder->group_of[target]];
         if (group->n_root_pointers++ == 0)
            group->first_offset = pointer->offset;
         group->last_offset = pointer->offset;
      }
   }
}

static Bool is_pointed_at_by_dominator(const HeapGraph* graph, Vertex vertex)
{
   flow_graph_for_each_edge_into (edge, &graph->flow, vertex)
      if (edge.source == graph->dominator[vertex])
         return True;
   return False;
}

static void note_references(Folder* folder)
{
   const HeapGraph* graph = folder->graph;
   PairMap numbers = {0};
   ASSERT(folder->result.groups.items);
   for (Vertex vertex = 1; vertex < graph->flow.n_vertices; vertex++) {
      if (is_pointed_at_by_dominator(graph, vertex))
         continue;
      UInt target = folder->group_of[vertex];
      flow_graph_for_each_edge_into (edge, &graph->flow, vertex) {
         UInt source = folder->group_of[edge.source];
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
   Folder folder = {
      graph, origins, .family = host_alloc((origins->n_types + 1) * sizeof(UInt)), .group_of = graph->origin};
   find_families(&folder);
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

void folding_free(Folded* folded)
{
   vector_free(&folded->groups);
   vector_free(&folded->portions);
   vector_free(&folded->references);
}
