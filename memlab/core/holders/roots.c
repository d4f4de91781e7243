// SPDX-License-Identifier: GPL-2.0-or-later
// Gathers the pointers from outside the heap under the variables, frames and mappings that have them.

#include "core/holders/roots.h"

#include "core/holders/labels.h"

typedef struct {
   const Study* study;
   Roots roots;
   PairMap by_identity; // to an index plus 1
   UInt latest;         // the root of the latest pointer in memory
   Addr latest_end;     // that root has all memory up to here
   StackSpot spot;      // of the latest pointer
} Finder;

static UInt root_for(Finder* finder, RootName name)
{
   finder->spot = name.spot;
   ULong identity = identity_with_number(identity_with_number(0, name.kind), name.thread);
   name.identity =
      identity_with_text(identity_with_number(identity, name.address), name.symbol ? name.symbol : "");
   UWord* number = pair_map_slot(&finder->by_identity, name.kind, name.identity);
   if (!*number) {
      vector_push(&finder->roots, (Root){name});
      *number = finder->roots.count;
   }
   return *number - 1;
}

static void add_pointer(Finder* finder, UInt index, Addr address, UWord value, const Block* block)
{
   Root* root = &finder->roots.items[index];
   SizeT depth = (value & finder->study->search->address_bits) - block->start;
   root->highest = MAX_OF(root->highest, address);
   if (root->name.kind == HOLDER_STACK)
      vector_push(&root->spots, finder->spot);
   vector_push(&root->pointers, (RootPointer){address - root->name.address, block->id, MIN_OF(depth, ~0U)});
}

static void visit_memory(Addr start, const UWord* words, SizeT count, void* context)
{
   Finder* finder = context;
   const Owners* owners = finder->study->owners;
   for (SizeT i = 0; i < count; i++) {
      Addr address = start + i * sizeof(UWord);
      UWord value = words[i];
      Block block;
      if (!leak_search_find(finder->study->search, value, &block))
         continue;
      if (address >= finder->latest_end)
         finder->latest = root_for(finder, owners->owner_at(owners, address, &finder->latest_end));
      add_pointer(finder, finder->latest, address, value, &block);
   }
}

static void visit_kept(const Keeper* keeper, UWord value, void* context)
{
   Finder* finder = context;
   Block block;
   if (!leak_search_find(finder->study->search, value, &block))
      return;
   RootName name = {HOLDER_KERNEL, keeper->thread, NO_FRAME};
   if (keeper->rule != HEURISTIC_KERNEL)
      name.kind = keeper->rule == HEURISTIC_FORKED ? HOLDER_FORKED : HOLDER_REGISTERS;
   if (keeper->what)
      name.symbol = names_intern(finder->study->symbols->names, keeper->what);
   const Owners* owners = finder->study->owners;
   RootName frame;
   if (keeper->register_name && owners->owner_of_register &&
      owners->owner_of_register(owners, keeper, &frame))
      name = frame;
   add_pointer(finder, root_for(finder, name), 0, value, &block);
}

static Int compare_precedence(const void* left, const void* right)
{
   const Root* a = left;
   const Root* b = right;
   if (a->name.kind != b->name.kind)
      return COMPARE(a->name.kind, b->name.kind);
   if (a->name.thread != b->name.thread)
      return COMPARE(a->name.thread, b->name.thread);
   return COMPARE(b->highest, a->highest);
}

Roots roots_find(const Study* study)
{
   const View* view = study->view;
   Finder finder = {study};
   view->scan_roots(view, visit_memory, &finder);
   view->scan_registers(view, visit_kept, &finder);
   view->scan_held(view, visit_kept, &finder);
   root_for(&finder, (RootName){HOLDER_LOST, .frame = NO_FRAME});
   pair_map_free(&finder.by_identity);
   vector_sort(&finder.roots, compare_precedence);
   return finder.roots;
}

void roots_free(Roots* roots)
{
   vector_for_each (root, roots) {
      vector_free(&root->pointers);
      vector_free(&root->spots);
   }
   vector_free(roots);
}
