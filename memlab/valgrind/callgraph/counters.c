// SPDX-License-Identifier: GPL-2.0-or-later
// The records that translated code counts in. They outlive both translations and unloaded libraries.

#include "callgraph/counters.h"

#include "capture/objects.h"
#include "core/support/word_map.h"

// The remembered target of a site that has not called yet. The program may really jump to this address, so
// the site's remembered edge must be valid too: it is no_edge.
#define NO_TARGET (~(Addr)0)

static CallSite no_site = {.caller = &outside, .return_address = 1};
Edge no_edge = {.quick_return = 1, .site = &no_site, .callee = &outside};

Stretches all_stretches;
Edges all_edges;

static PairMap stretches; // by function and a hash of the addresses
static PairMap sites;     // by function and address
static PairMap edges;     // by site and target

Stretch* counters_stretch(Function* function, const Addr* instructions, UInt count)
{
   ULong hash = count;
   for (UInt i = 0; i < count; i++)
      hash = hash_step(hash, instructions[i]);
   SizeT size = count * sizeof(Addr);
   Stretch** slot = (Stretch**)pair_map_slot(&stretches, (UWord)function, hash);
   if (*slot && (*slot)->n_instructions == count &&
      VG_(memcmp)((*slot)->instructions, instructions, size) == 0)
      return *slot;

   Stretch* stretch = VG_(perm_malloc)(sizeof(Stretch) + size, sizeof(ULong));
   *stretch =
      (Stretch){.function = function, .next_of_function = function->stretches, .n_instructions = count};
   function->stretches = stretch;
   VG_(memcpy)(stretch->instructions, instructions, size);
   vector_push(&all_stretches, stretch);
   return *slot = stretch;
}

CallSite* counters_site(Function* caller, Addr address, Addr return_address)
{
   CallSite** slot = (CallSite**)pair_map_slot(&sites, (UWord)caller, address);
   // Generated code may have put another instruction there.
   if (!*slot || (*slot)->return_address != return_address) {
      *slot = VG_(perm_malloc)(sizeof(CallSite), sizeof(Addr));
      **slot = (CallSite){NO_TARGET, &no_edge, caller, address, return_address, caller->sites};
      caller->sites = *slot;
   }
   return *slot;
}

static NEVER_INLINE Edge* new_edge(CallSite* site, Addr target)
{
   Function* callee = function_at(target, site->return_address ? NULL : site->caller);
   Edge* edge = VG_(perm_malloc)(sizeof(Edge), sizeof(ULong));
   *edge = (Edge){
      .site = site, .callee = callee, .next_of_callee = callee->calls_to_it, .toggles = callee->toggles};
   callee->calls_to_it = edge;
   edge->quick_return = edge->toggles ? 0 : site->return_address;
   vector_push(&all_edges, edge);
   return edge;
}

Edge* counters_find_edge(CallSite* site, Addr target)
{
   Edge** slot = (Edge**)pair_map_slot(&edges, (UWord)site, target);
   if (UNLIKELY(!*slot || (*slot)->callee->is_unloaded))
      *slot = new_edge(site, target);
   site->last_target = target;
   return site->last_edge = *slot;
}

void counters_for_each(CounterAction action)
{
   vector_for_each (stretch, &all_stretches)
      action(&(*stretch)->runs);
   vector_for_each (edge, &all_edges) {
      action(&(*edge)->calls);
      action(&(*edge)->instructions);
   }
}

static void prepare_for_unloading(Function* function)
{
   for (const Stretch* stretch = function->stretches; stretch; stretch = stretch->next_of_function)
      for (UInt i = 0; i < stretch->n_instructions; i++)
         function_keep_line(function, stretch->instructions[i]);
   for (const CallSite* site = function->sites; site; site = site->next_of_caller)
      function_keep_line(function, site->address);
   for (const Edge* edge = function->calls_to_it; edge; edge = edge->next_of_callee) {
      if (edge->site->last_edge == edge) {
         edge->site->last_target = NO_TARGET;
         edge->site->last_edge = &no_edge;
      }
   }
}

static void on_unloaded(Addr start, Addr end)
{
   functions_retire(start, end, prepare_for_unloading);
}

void counters_start(void)
{
   objects_subscribe(NULL, on_unloaded);
}
