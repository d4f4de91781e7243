// SPDX-License-Identifier: GPL-2.0-or-later
// Finds and opens an executable or a library, and its debug information.

#pragma once

#include "analyser/memory.h"

#include <elfutils/libdw.h>
#include <gelf.h>

typedef struct {
   uint64_t start, size;
   const char* name;
   int kind; // STT_FUNC, STT_OBJECT or STT_TLS
} Symbol;

typedef struct Object {
   unsigned number;
   const char* path;
   const char* build_id; // in hexadecimal; empty if it has none
   const char* source;   // where to open it, if not at its path
   bool is_runtime;      // its debug information stays unread
   bool was_opened, was_searched, was_read;
   bool has_other_build; // a file of its name was refused
   Elf* file;            // the object itself, which has the unwind tables
   Elf* debug_file;      // the same or another
   const char* debug_path;
   Dwarf* dwarf;
   unsigned word_size, machine;
   LIST(Symbol) symbols;
   struct Index* index;
   struct Object* twin;
} Object;

typedef LIST(Object*) Objects;
extern Objects all_objects;

void objects_add_debug_folder(const char* path);

// The folder that the program has as its root.
void objects_set_root(const char* path);

// Opens nothing yet.
Object* objects_add(unsigned number, const char* build_id, const char* path);
Object* objects_find(unsigned number);

// Each gives NULL if no file of the right build has it.
Elf* object_file(Object* object);
Dwarf* object_dwarf(Object* object);

// For a runtime, a copy that reads its debug information, and in which no type is ever looked for.
Object* object_in_full(Object* object);

// Where the first symbol of that kind above the address starts, or 0.
uint64_t object_next_symbol(Object* object, int kind, uint64_t address);

// The symbol of that kind which covers the address, or NULL.
const Symbol* object_symbol(Object* object, int kind, uint64_t address);

// NULL unless it is a regular file in the ELF format.
Elf* elf_open(const char* path);
Elf_Scn* elf_section(Elf* file, const char* name);
