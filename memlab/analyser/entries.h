// SPDX-License-Identifier: GPL-2.0-or-later
// Reads the attributes of one entry of the debug information.

#pragma once

#include "analyser/objects.h"

#include <dwarf.h>

// Damaged debug information may refer to itself, so nothing is followed further than this.
enum { MAX_NESTING = 64 };

// An entry that is missing has no object.
typedef struct {
   Object* object;
   Dwarf_Die die;
} Entry;

typedef struct {
   const char* file; // NULL if unknown
   unsigned line;
} Place;

#define entry_for_each_child(child, parent) \
   for (Entry child = entry_first_child(parent); child.object; child = entry_next(child))

Entry entry_first_child(Entry parent);
Entry entry_next(Entry entry);

// 0 for a missing entry.
int entry_tag(Entry entry);
bool entry_is_class(Entry entry);
bool entry_is_declaration(Entry entry);
bool entry_is_rust(Entry entry);
bool entry_is_c(Entry entry);

// These also look at the declaration that the entry completes. They give NULL, `otherwise` or a missing
// entry.
const char* entry_text(Entry entry, unsigned attribute);
uint64_t entry_number(Entry entry, unsigned attribute, uint64_t otherwise);
Entry entry_reference(Entry entry, unsigned attribute);

// The declaration that the entry completes, at any distance; or the entry itself.
Entry entry_origin(Entry entry);

Place entry_declared_at(Entry entry);
Place entry_called_at(Entry inlined);

// With the folder of the compilation, if the path is relative.
const char* entry_whole_path(Entry entry, const char* path);

static inline const char* entry_name(Entry entry)
{
   return entry_text(entry, DW_AT_name);
}

static inline Entry entry_type(Entry entry)
{
   return entry_reference(entry, DW_AT_type);
}

static inline const char* entry_linkage_name(Entry entry)
{
   const char* name = entry_text(entry, DW_AT_linkage_name);
   return name ? name : entry_text(entry, DW_AT_MIPS_linkage_name);
}
