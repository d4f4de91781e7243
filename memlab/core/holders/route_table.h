// SPDX-License-Identifier: GPL-2.0-or-later
// Decides which route a pointer takes, and makes that route if it is new.

#pragma once

#include "core/holders/routes.h"

// One pointer.
typedef struct {
   RouteId from;
   Bool is_from_array; // the source repeats its shape
   Trail trail;
   UWord part; // as in a route
   UInt origin;
   Reading reading;
   Bool is_by_class; // the reading comes from a virtual table
   RouteId companion_of;
   Bool is_doubtful; // it is, or may be, a copy that the program has left behind
} Pointer;

typedef struct {
   Routes* routes;
   const Origins* origins;
   const UInt* family;
   PairMap by_identity;
} RouteTable;

RouteId route_table_add_root(RouteTable* table, const Root* root);
RouteId route_table_add_variable(RouteTable* table, RouteId root, const Variable* variable);
Arrival route_table_follow(RouteTable* table, const Pointer* pointer);

// Once a block has really been reached in this way.
void route_table_note_link(RouteTable* table, const Arrival* arrival);

// `now` is about one more pointer.
void offsets_add(Offsets* known, Offsets now);
