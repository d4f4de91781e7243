// SPDX-License-Identifier: GPL-2.0-or-later
// What a type is behind its typedefs and declarations, and how much room it takes.

#pragma once

#include "analyser/entries.h"

// Without typedefs and qualifiers, and the definition in place of a declaration if there is a certain one.
Entry type_resolve(Entry type);

// The same, but leaves a declaration as it is, which saves the search.
Entry type_peel(Entry type);

// The class with a mangled name such as "N3net7SessionE", in this object if possible.
Entry type_of_mangled_class(Object* object, const char* mangled);

// 0 if unknown.
uint64_t type_size(Entry type);
uint64_t type_alignment(Entry type);

// The number of elements in all dimensions, or 0 if that is open.
uint64_t type_array_length(Entry array, unsigned* n_dimensions);

// A class's template argument, counting types only.
Entry type_argument(Entry class, unsigned position);

// Whether its name without scope and template arguments is among "a|b|c".
bool type_is_named(Entry type, const char* names);

// Whether it may be a C struct, of which each file can have its own under one tag.
bool type_is_known_by_tag(Entry class);

bool type_is_pointer(Entry peeled);
