// SPDX-License-Identifier: GPL-2.0-or-later
// The names of functions, variables and types, as the source spells them.

#pragma once

#include "analyser/entries.h"

// With its namespaces and classes, such as "net::Server::accept". NULL if the entry has no name.
const char* name_with_scope(Entry entry);

// A C++ function has its parameters too, if the compiler has recorded its mangled name.
const char* name_of_function(Entry function);

// Demangled, if it is of C++ or Rust.
const char* name_of_symbol(const char* symbol);

// For people: "std::map<std::string, int>", without the library's default arguments.
const char* name_of_type(Entry type);

// The outermost namespace around the entry, or "".
const char* name_of_library(Entry entry);
