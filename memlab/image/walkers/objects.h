// SPDX-License-Identifier: GPL-2.0-or-later
// The program and the libraries in an image, read from their headers in memory.

#pragma once

#include "image/walkers/reader.h"

enum { MAX_CONSTANT_SEGMENTS = 4 };

typedef struct {
   const HChar* path;
   Addr bias, dynamic; // `dynamic` is 0 if it has no such section
   Range code;
   Range variables; // its writable data, without what is only relocated
   Range constants[MAX_CONSTANT_SEGMENTS];
   UInt n_constants;
   SizeT tls_size; // with room for its alignment
   Addr symbols, names;
   UInt n_symbols;
   UInt rank; // the loader looks for symbols in this order; 0 if it is not known
   Bool is_program;
} LoadedObject;

typedef VECTOR(LoadedObject) LoadedObjects;

// Gives them in order of address. False if the program is for another size of word than ours.
Bool objects_list(const Image* image, LoadedObjects* objects);

// The address of a symbol that the object exports, or 0.
Addr object_symbol(const Image* image, const LoadedObject* object, const HChar* name);

// The address of a text among the object's constants, or 0. It is given in two parts.
Addr object_find_text(const Image* image, const LoadedObject* object, const HChar* start, const HChar* rest);

// Where the code of an allocator lies, given one of its functions. Its inner functions have no symbols, so
// this reaches on both sides up to the first exported function that cannot be an allocator's.
Range object_allocator_code(const Image* image, const LoadedObject* object, Addr function);
