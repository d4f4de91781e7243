// SPDX-License-Identifier: GPL-2.0-or-later
// Finds the functions that rules name, and watches them.

#pragma once

#include "capture/watched_calls.h"
#include "watch/resources.h"
#include "watch/thunks.h"

// The rules of one heap for one function. It lasts, as sites refer to its callee.
typedef struct Binding {
   Watcher watcher;
   Callee callee;
   Resource* resource;
   VECTOR(Rule*) rules;                // in the spec's order
   UInt verbs;                         // the set of theirs
   const HChar* name_by_verb[N_VERBS]; // interned: the name under which it got that verb's rules
   Thunk thunk;
   struct Binding* same_function;
} Binding;

typedef VECTOR(Resource*) Resources;

extern Resources all_resources;

// Once the specs are read. Starts a resource for each heap.
void bindings_start(void);

// A function such as vkGetDeviceProcAddr has given this address for the name.
void bindings_note_lookup(Resource* resource, const HChar* symbol, Addr function);

typedef struct {
   const HChar* name; // demangled and interned
   UInt distance;
} NearName;

enum { MAX_NEAR_NAMES = 5 };

// Fills `nearest` with the likest names among all functions that were loaded, and gives how many there are.
UInt bindings_near_names(const FunctionPattern* pattern, NearName nearest[MAX_NEAR_NAMES]);
