// SPDX-License-Identifier: GPL-2.0-or-later
// Reads the entries of DWARF 2 to 5 that describe variables, a unit at a time. Damage gives zeros, not
// faults.

#pragma once

#include "core/support/vector.h"
#include "symbols/elf_file.h"

enum {
   DWARF_CLASS = 0x02,
   DWARF_MEMBER = 0x0D,
   DWARF_STRUCTURE = 0x13,
   DWARF_TYPEDEF = 0x16,
   DWARF_INHERITANCE = 0x1C,
   DWARF_CONST = 0x26,
   DWARF_VARIABLE = 0x34,
   DWARF_VOLATILE = 0x35,
};

typedef struct {
   const UChar* at;
   const UChar* end;
} DwarfBytes;

// An attribute's value before it is looked up in another section. Absent if its form is 0.
typedef struct {
   UInt form;
   ULong number;
   DwarfBytes bytes;
} DwarfValue;

typedef struct {
   UInt tag; // 0 ends a list of children
   Bool has_children;
   DwarfValue name, location, file, line, type, specification, member_offset;
   DwarfValue line_table, address_base, string_base; // of a unit
} DwarfEntry;

typedef VECTOR(UChar) DwarfBuffer;

typedef struct {
   const ElfFile* file;
   Extent info, abbreviations, lines, strings, line_strings, string_offsets, addresses;
   VECTOR(ULong) unit_ends; // as far as references have led

   ULong unit_start, next_unit;
   DwarfBuffer unit, abbreviation_bytes;
   VECTOR(const UChar*) abbreviation_by_code;
   UInt version, offset_size;
   DwarfEntry root;
   DwarfBytes rest; // the unit's entries after the one that was read last
} Dwarf;

Dwarf dwarf_open(const ElfFile* file);
void dwarf_close(Dwarf* dwarf);
Bool dwarf_next_unit(Dwarf* dwarf);

// False at the end of the unit.
Bool dwarf_read_entry(Dwarf* dwarf, DwarfEntry* entry);

// Reads the entry that the value refers to, and goes on from there, in whichever unit that is.
Bool dwarf_follow(Dwarf* dwarf, DwarfValue reference, DwarfEntry* entry);

// The link-time address of a variable that has a fixed one, or 0.
Addr dwarf_address(const Dwarf* dwarf, const DwarfValue* location);

// These are interned, or NULL.
const HChar* dwarf_text(const Dwarf* dwarf, const DwarfValue* value);
const HChar* dwarf_file_name(const Dwarf* dwarf, ULong number);
