// SPDX-License-Identifier: GPL-2.0-or-later
// Decides which route a pointer takes.

#include "core/holders/route_table.h"

#include "core/holders/labels.h"
#include "core/holders/paths.h"

// Beyond these, routes start anew and have no names.
enum { MAX_DEPTH = 24, MAX_ROUTES = 100000 };

static Route* route_at(const RouteTable* table, RouteId id)
{
   return &table->routes->all.items[id];
}

static RouteId route_for(RouteTable* table, Route route)
{
   UWord* id = pair_map_slot(&table->by_identity, route.parent, route.identity);
   if (!*id) {
      *id = table->routes->all.count;
      vector_push(&table->routes->all, route);
   }
   return *id;
}

RouteId route_table_add_root(RouteTable* table, const Root* root)
{
   return route_for(table, (Route){.root = root, .identity = root->name.identity});
}

RouteId route_table_add_variable(RouteTable* table, RouteId root, const Variable* variable)
{
   ULong identity = identity_with_text(route_at(table, root)->identity, variable->name);
   return route_for(table,
      (Route){root, .identity = identity_with_number(identity, variable->place.line), .step = variable->name,
         .place = variable->place, .join = JOIN_OBJECT});
}

// What the route would be if it were new.
static Route describe(const RouteTable* table, const Pointer* pointer, const ShapeSlot* slot)
{
   const Route* from = route_at(table, pointer->from);
   Route route = {pointer->from, .depth = from->depth + 1, .has_blocks = True,
      .shape = pointer->reading.shape,
      .family = table->family[table->origins->list.items[pointer->origin].type->number]};
   route.join = !route.shape ? JOIN_NOTHING : slot && slot->target ? JOIN_POINTER : JOIN_CLASS;
   route.identity = from->identity;
   if (slot) {
      route.step = label_format(table->routes->names, "%s%s", pointer->is_from_array ? "[*]" : "",
         trail_path(table->routes->names, &pointer->trail));
      route.place = trail_place(&pointer->trail);
      route.is_from_array = pointer->is_from_array;
      route.container = slot->container;
      route.identity =
         identity_with_text(identity_with_number(route.identity, 1 + route.is_from_array), route.step);
   } else {
      route.part = pointer->part;
      route.identity = identity_with_number(route.identity, route.part);
   }
   // All the insides of a container are one route. Blocks of no known type are told apart by their sites.
   if (slot && slot->kind == SLOT_CONTAINER)
      route.join = JOIN_OBJECT;
   else
      route.identity =
         identity_with_number(route.identity, route.shape ? route.shape->identity : route.family);
   return route;
}

static Bool is_same_structure(const Route* earlier, const Route* route)
{
   if (route->join == JOIN_OBJECT)
      return earlier->join == JOIN_OBJECT && earlier->container == route->container;
   if (route->shape)
      return earlier->shape && earlier->join != JOIN_OBJECT &&
         earlier->shape->identity == route->shape->identity;
   return !earlier->shape && earlier->join != JOIN_OBJECT && earlier->family == route->family;
}

// A structure that holds another like itself, at any distance, is a list or a tree. A path can say so only if
// all the steps in between have names, and without types only if none has.
static RouteId find_same_structure(const RouteTable* table, const Route* route)
{
   Bool is_named = route->step != NULL;
   if (is_named && route->join == JOIN_NOTHING)
      return 0;
   for (RouteId id = route->parent; id && route_at(table, id)->has_blocks; id = route_at(table, id)->parent) {
      const Route* earlier = route_at(table, id);
      if (is_same_structure(earlier, route))
         return is_named || !earlier->step || earlier->join == JOIN_NOTHING ? id : 0;
      if (is_named && (!earlier->step || earlier->join == JOIN_CLASS))
         break;
      // Containers of one base class's pointers are alike whatever classes they hold.
      if (route->join == JOIN_OBJECT && earlier->shape && earlier->shape->has_virtual_table)
         break;
   }
   return 0;
}

static Claim claim_of(const Pointer* pointer, const ShapeSlot* slot)
{
   if (pointer->is_doubtful)
      return slot ? CLAIM_BORROWS : CLAIM_STALE;
   if (slot && slot->has_own_allocator && !pointer->reading.shape)
      return CLAIM_BORROWS;
   switch (slot ? slot->kind : SLOT_UNKNOWN) {
   case SLOT_OWNER:
   case SLOT_SHARER:
      return CLAIM_OWNS;
   case SLOT_CONTAINER:
      return pointer->reading.shape ? CLAIM_OWNS : CLAIM_TYPED;
   case SLOT_INSIDE:
      // A table may still have the address of a part that it has given back.
      return slot->stride ? CLAIM_LINKS : CLAIM_OWNS;
   case SLOT_POINTER:
      return pointer->reading.shape && (pointer->reading.start == 0 || pointer->is_by_class) ? CLAIM_TYPED
                                                                                             : CLAIM_UNTYPED;
   case SLOT_COMPANION:
   case SLOT_BORROWER:
      return CLAIM_BORROWS;
   default:
      return CLAIM_UNTYPED;
   }
}

Arrival route_table_follow(RouteTable* table, const Pointer* pointer)
{
   const ShapeSlot* slot = trail_slot(&pointer->trail);
   Arrival arrival = {pointer->from, claim_of(pointer, slot), pointer->reading, pointer->origin};
   arrival.is_sole_owner =
      slot && (slot->kind == SLOT_OWNER || slot->kind == SLOT_CONTAINER || slot->kind == SLOT_INSIDE);
   // A block that does not fit its container is the allocator's.
   arrival.is_sole_owner &=
      !pointer->is_doubtful && !(slot && slot->has_own_allocator && !pointer->reading.shape);
   if (slot && slot->kind == SLOT_INSIDE)
      return arrival;
   if (pointer->companion_of) {
      arrival.route = pointer->companion_of;
      return arrival;
   }
   Route route = describe(table, pointer, slot);
   arrival.route = find_same_structure(table, &route);
   if (arrival.route) {
      arrival.is_link = True;
      arrival.link = route.step ? path_between(table->routes, arrival.route, &route) : NULL;
      arrival.link_offset = arrival.route == pointer->from ? pointer->part : 0;
      Bool is_plain = slot ? slot->kind == SLOT_POINTER : True;
      arrival.claim =
         is_plain && !pointer->is_doubtful && arrival.route == pointer->from ? CLAIM_LINKS : arrival.claim;
      return arrival;
   }
   Bool is_full = route.depth > MAX_DEPTH || table->routes->all.count >= MAX_ROUTES;
   if (is_full && !pair_map_get(&table->by_identity, route.parent, route.identity)) {
      route = (Route){.depth = MAX_DEPTH,
         .has_blocks = True,
         .identity = route.family,
         .family = route.family,
         .offsets.is_mixed = True};
      arrival.reading = (Reading){0};
   }
   arrival.route = route_for(table, route);
   return arrival;
}

void route_table_note_link(RouteTable* table, const Arrival* arrival)
{
   Route* route = route_at(table, arrival->route);
   route->is_folded = True;
   if (arrival->link) {
      route->offsets.is_mixed = True;
      for (UInt i = 0; i < MIN_OF(route->n_links, MAX_ROUTE_LINKS); i++)
         if (route->links[i] == arrival->link)
            return;
      if (route->n_links++ < MAX_ROUTE_LINKS)
         route->links[route->n_links - 1] = arrival->link;
      return;
   }
   Offsets* offsets = &route->offsets;
   for (UInt i = 0; i < offsets->n_links; i++)
      if (offsets->links[i] + 1 == arrival->link_offset)
         return;
   offsets->has_other_links |= !arrival->link_offset || offsets->n_links == MAX_ROUTE_LINKS;
   if (!offsets->has_other_links)
      offsets->links[offsets->n_links++] = arrival->link_offset - 1;
}

static UWord common_divisor(UWord a, UWord b)
{
   while (b) {
      UWord rest = a % b;
      a = b;
      b = rest;
   }
   return a;
}

void offsets_add(Offsets* known, Offsets now)
{
   if (!known->is_known)
      *known = now;
   known->is_mixed |= known->depth != now.depth || known->code != now.code || known->class != now.class;
   known->stride =
      common_divisor(MAX_OF(now.first, known->first) - MIN_OF(now.first, known->first), known->stride);
   known->first = MIN_OF(known->first, now.first);
   known->last = MAX_OF(known->last, now.first);
}
