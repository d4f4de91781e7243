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

typedef struct {
   unsigned number;
   const char* path;
   const char* build_id; // in hexadecimal; empty if it has none
   bool was_opened, was_searched;
   bool has_other_build; // a file of its name was refused
   Elf* file;            // the object itself, which has the unwind tables
   Elf* debug_file;      // the same or another
   Dwarf* dwarf;
   unsigned word_size, machine;
   LIST(Symbol) symbols;
   struct Index* index;
} Object;

typedef LIST(Object*) Objects;
extern Objects all_objects;

void objects_add_debug_folder(const char* path);

// Opens nothing yet.
Object* objects_add(unsigned number, const char* build_id, const char* path);
Object* objects_find(unsigned number);

// Each gives NULL if no file of the right build has it.
Elf* object_file(Object* object);
Dwarf* object_dwarf(Object* object);

// The symbol of that kind which covers the address, or NULL.
const Symbol* object_symbol(Object* object, int kind, uint64_t address);

// NULL unless it is a regular file in the ELF format.
Elf* elf_open(const char* path);
Elf_Scn* elf_section(Elf* file, const char* name);
