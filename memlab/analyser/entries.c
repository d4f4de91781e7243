// SPDX-License-Identifier: GPL-2.0-or-later
// Reads the attributes of one entry of the debug information.

#include "analyser/entries.h"

Entry entry_first_child(Entry parent)
{
   Entry child = {.object = parent.object};
   return parent.object && dwarf_child(&parent.die, &child.die) == 0 ? child : (Entry){0};
}

Entry entry_next(Entry entry)
{
   Entry next = {.object = entry.object};
   return dwarf_siblingof(&entry.die, &next.die) == 0 && next.die.addr > entry.die.addr ? next : (Entry){0};
}

int entry_tag(Entry entry)
{
   return entry.object ? dwarf_tag(&entry.die) : 0;
}

bool entry_is_class(Entry entry)
{
   int tag = entry_tag(entry);
   return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

bool entry_is_declaration(Entry entry)
{
   return entry.object && dwarf_hasattr(&entry.die, DW_AT_declaration);
}

static int language_of(Entry entry)
{
   Dwarf_Die unit;
   return entry.object && dwarf_diecu(&entry.die, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1;
}

bool entry_is_rust(Entry entry)
{
   return language_of(entry) == DW_LANG_Rust;
}

bool entry_is_c(Entry entry)
{
   int language = language_of(entry);
   return language == DW_LANG_C || language == DW_LANG_C89 || language == DW_LANG_C99 ||
      language == DW_LANG_C11;
}

static Dwarf_Attribute* attribute_of(Entry entry, unsigned name, Dwarf_Attribute* attribute)
{
   return entry.object ? dwarf_attr_integrate(&entry.die, name, attribute) : NULL;
}

const char* entry_text(Entry entry, unsigned attribute)
{
   return dwarf_formstring(attribute_of(entry, attribute, &(Dwarf_Attribute){0}));
}

uint64_t entry_number(Entry entry, unsigned attribute, uint64_t otherwise)
{
   Dwarf_Word number;
   return dwarf_formudata(attribute_of(entry, attribute, &(Dwarf_Attribute){0}), &number) == 0 ? number
                                                                                               : otherwise;
}

Entry entry_reference(Entry entry, unsigned attribute)
{
   Entry target = {.object = entry.object};
   return dwarf_formref_die(attribute_of(entry, attribute, &(Dwarf_Attribute){0}), &target.die) ? target
                                                                                                : (Entry){0};
}

Entry entry_origin(Entry entry)
{
   for (unsigned i = 0; i < MAX_NESTING; i++) {
      Entry origin = entry_reference(entry, DW_AT_abstract_origin);
      origin = origin.object ? origin : entry_reference(entry, DW_AT_specification);
      if (!origin.object)
         break;
      entry = origin;
   }
   return entry;
}

const char* entry_whole_path(Entry entry, const char* path)
{
   Entry unit = {.object = entry.object};
   if (!path || path[0] == '/' || !dwarf_diecu(&entry.die, &unit.die, NULL, NULL))
      return path;
   const char* folder = entry_text(unit, DW_AT_comp_dir);
   // libdw has already put a relative folder before the names in it.
   return folder && !text_starts_with(path, text_format("%s/", folder)) ? text_format("%s/%s", folder, path)
                                                                        : path;
}

// dwarf_decl_file takes the file number 0 for none, but since DWARF 5 it is the file that was compiled.
static Place place_of(Entry entry, unsigned file_attribute, unsigned line_attribute)
{
   Dwarf_Attribute attribute = {0};
   Dwarf_Word number;
   Dwarf_Half version;
   Dwarf_Die unit, skeleton;
   uint8_t unit_type;
   if (dwarf_formudata(attribute_of(entry, file_attribute, &attribute), &number) != 0 ||
      dwarf_cu_info(attribute.cu, &version, &unit_type, &unit, NULL, NULL, NULL, NULL) != 0 ||
      (number == 0 && version < 5))
      return (Place){0};
   if (unit_type == DW_UT_split_compile &&
      dwarf_cu_info(attribute.cu, NULL, NULL, NULL, &skeleton, NULL, NULL, NULL) == 0 && skeleton.cu)
      unit = skeleton;
   Dwarf_Files* files;
   if (dwarf_getsrcfiles(&unit, &files, NULL) != 0)
      return (Place){0};
   const char* path = dwarf_filesrc(files, number, NULL, NULL);
   return (Place){
      entry_whole_path((Entry){entry.object, unit}, path), entry_number(entry, line_attribute, 0)};
}

Place entry_declared_at(Entry entry)
{
   return place_of(entry, DW_AT_decl_file, DW_AT_decl_line);
}

Place entry_called_at(Entry inlined)
{
   return place_of(inlined, DW_AT_call_file, DW_AT_call_line);
}
