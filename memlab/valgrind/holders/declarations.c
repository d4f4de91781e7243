// SPDX-License-Identifier: GPL-2.0-or-later
// Where globals are declared, and what their members are called.

#include "holders/declarations.h"

#include "core/holders/labels.h"
#include "holders/dwarf.h"
#include "platform/names.h"

enum { MAX_REFERENCES = 16 };

typedef struct {
   const DebugInfo* object;
   Addr address;
} Wish;

static WordMap by_address;
static VECTOR(Wish) wishes;

const Declaration* declarations_get(Addr address, const HChar* symbol)
{
   const Declaration* declaration = address ? (const Declaration*)word_map_get(&by_address, address) : NULL;
   // Another library may have been loaded at the same place.
   return declaration && declaration->symbol == symbol ? declaration : NULL;
}

void declarations_want(const RootName* root)
{
   if (root->kind != HOLDER_GLOBAL || !root->object || declarations_get(root->address, root->symbol))
      return;
   Declaration** declaration = (Declaration**)word_map_slot(&by_address, root->address);
   if (!*declaration)
      *declaration = VG_(calloc)("memlab.holders", 1, sizeof(Declaration));
   vector_free(&(*declaration)->members);
   **declaration = (Declaration){root->symbol};
   vector_push(&wishes, (Wish){root->object, root->address});
}

static Bool is_alias(const DwarfEntry* type)
{
   return type->tag == DWARF_TYPEDEF || type->tag == DWARF_CONST || type->tag == DWARF_VOLATILE;
}

static void read_members(Dwarf* dwarf, DwarfValue type, Declaration* declaration)
{
   DwarfEntry entry = {DWARF_TYPEDEF, .type = type};
   for (UInt i = 0; i < MAX_REFERENCES && is_alias(&entry); i++)
      if (!dwarf_follow(dwarf, entry.type, &entry))
         return;
   if (entry.tag != DWARF_STRUCTURE && entry.tag != DWARF_CLASS)
      return;
   for (UInt depth = entry.has_children; depth > 0 && dwarf_read_entry(dwarf, &entry);) {
      Bool has_offset = entry.member_offset.form && !entry.member_offset.bytes.at;
      if (depth == 1 && has_offset && (entry.tag == DWARF_MEMBER || entry.tag == DWARF_INHERITANCE)) {
         const HChar* name = dwarf_text(dwarf, &entry.name);
         Bool is_reserved =
            !name || (name[0] == '_' && (name[1] == '_' || (name[1] >= 'A' && name[1] <= 'Z')));
         vector_push(&declaration->members,
            (Member){entry.member_offset.number, is_reserved ? NULL : label_format(&all_names, "%s", name)});
      }
      depth += entry.tag ? entry.has_children : -1;
   }
}

// A definition leaves out what an earlier declaration has said, which after -flto is in another unit.
// `aside` is a second reader of the file.
static void read_declaration(const Dwarf* dwarf, Dwarf* aside, DwarfEntry entry, Declaration* declaration)
{
   DwarfValue type = {0};
   for (UInt i = 0; i < MAX_REFERENCES; i++, dwarf = aside) {
      const HChar* path =
         entry.file.form && !declaration->file ? dwarf_file_name(dwarf, entry.file.number) : NULL;
      declaration->file = path ? label_file_name(&all_names, path) : declaration->file;
      declaration->line = declaration->line ? declaration->line : entry.line.number;
      type = type.form ? type : entry.type;
      if (!dwarf_follow(aside, entry.specification, &entry))
         break;
   }
   read_members(aside, type, declaration);
}

// `wanted` maps link-time addresses to their declarations.
static void search_file(const ElfFile* file, WordMap* wanted)
{
   Dwarf dwarf = dwarf_open(file);
   Dwarf aside = dwarf;
   while (wanted->count > 0 && dwarf_next_unit(&dwarf)) {
      for (DwarfEntry entry; dwarf_read_entry(&dwarf, &entry);) {
         Addr address = entry.tag == DWARF_VARIABLE ? dwarf_address(&dwarf, &entry.location) : 0;
         Declaration* declaration = address ? (Declaration*)word_map_get(wanted, address) : NULL;
         if (declaration) {
            read_declaration(&dwarf, &aside, entry, declaration);
            word_map_remove(wanted, address);
         }
      }
   }
   dwarf_close(&dwarf);
   dwarf_close(&aside);
}

void declarations_look_up(void)
{
   while (wishes.count > 0) {
      const DebugInfo* object = wishes.items[0].object;
      WordMap wanted = {0};
      SizeT n_left = 0;
      vector_for_each (wish, &wishes) {
         if (wish->object == object)
            *word_map_slot(&wanted, wish->address - VG_(DebugInfo_get_text_bias)(object)) =
                                       word_map_get(&by_address, wish->address);
         else
            wishes.items[n_left++] = *wish;
      }
      wishes.count = n_left;
      ElfFile file;
      if (elf_open(&file, object)) {
         search_file(&file, &wanted);
         elf_close(&file);
      }
      word_map_free(&wanted);
   }
}
