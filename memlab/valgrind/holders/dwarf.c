// SPDX-License-Identifier: GPL-2.0-or-later
// Reads the entries of DWARF 2 to 5 that describe variables.

#include "holders/dwarf.h"

#include "platform/names.h"

enum { MAX_TABLE_SIZE = 64 << 10, MAX_ABBREVIATION_CODE = 1 << 16 };

// clang-format off
enum {
   FORM_ADDR = 0x01, FORM_BLOCK2 = 0x03, FORM_BLOCK4, FORM_DATA2, FORM_DATA4, FORM_DATA8, FORM_STRING, FORM_BLOCK,
   FORM_BLOCK1, FORM_DATA1, FORM_FLAG, FORM_SDATA, FORM_STRP, FORM_UDATA, FORM_REF_ADDR, FORM_REF1, FORM_REF2,
   FORM_REF4, FORM_REF8, FORM_REF_UDATA, FORM_INDIRECT, FORM_SEC_OFFSET, FORM_EXPRLOC, FORM_FLAG_PRESENT,
   FORM_STRX, FORM_ADDRX, FORM_REF_SUP4, FORM_STRP_SUP, FORM_DATA16, FORM_LINE_STRP, FORM_REF_SIG8,
   FORM_IMPLICIT_CONST, FORM_LOCLISTX, FORM_RNGLISTX, FORM_REF_SUP8, FORM_STRX1, FORM_STRX2, FORM_STRX3,
   FORM_STRX4, FORM_ADDRX1, FORM_ADDRX2, FORM_ADDRX3, FORM_ADDRX4, N_FORMS,
   FORM_GNU_REF_ALT = 0x1F20, FORM_GNU_STRP_ALT,
};

enum {
   AT_LOCATION = 0x02, AT_NAME = 0x03, AT_STMT_LIST = 0x10, AT_ABSTRACT_ORIGIN = 0x31,
   AT_DATA_MEMBER_LOCATION = 0x38, AT_DECL_FILE = 0x3A, AT_DECL_LINE = 0x3B, AT_SPECIFICATION = 0x47,
   AT_TYPE = 0x49, AT_STR_OFFSETS_BASE = 0x72, AT_ADDR_BASE = 0x73,
};

static const UChar fixed_sizes[N_FORMS] = {
   [FORM_ADDR] = sizeof(Addr), [FORM_DATA1] = 1, [FORM_DATA2] = 2, [FORM_DATA4] = 4, [FORM_DATA8] = 8,
   [FORM_DATA16] = 16, [FORM_FLAG] = 1, [FORM_REF1] = 1, [FORM_REF2] = 2, [FORM_REF4] = 4, [FORM_REF8] = 8,
   [FORM_REF_SUP4] = 4, [FORM_REF_SUP8] = 8, [FORM_REF_SIG8] = 8, [FORM_STRX1] = 1, [FORM_STRX2] = 2,
   [FORM_STRX3] = 3, [FORM_STRX4] = 4, [FORM_ADDRX1] = 1, [FORM_ADDRX2] = 2, [FORM_ADDRX3] = 3, [FORM_ADDRX4] = 4,
   [FORM_BLOCK1] = 1, [FORM_BLOCK2] = 2, [FORM_BLOCK4] = 4,
};
// clang-format on

enum { OP_ADDR = 0x03, OP_ADDRX = 0xA1, UNIT_COMPILE = 1, UNIT_PARTIAL = 3, CONTENT_PATH = 1 };

static DwarfBytes take(DwarfBytes* bytes, ULong size)
{
   const UChar* start = bytes->at;
   if (start < bytes->end)
      bytes->at += MIN_OF(size, (ULong)(bytes->end - start));
   return (DwarfBytes){start, bytes->at};
}

static ULong take_number(DwarfBytes* bytes, UInt size)
{
   DwarfBytes part = take(bytes, size);
   ULong number = 0;
   while (part.end > part.at)
      number = number << 8 | *--part.end;
   return number;
}

static ULong take_leb128(DwarfBytes* bytes)
{
   ULong number = 0;
   for (UInt shift = 0; bytes->at < bytes->end; shift += 7) {
      UChar byte = *bytes->at++;
      number |= shift < 64 ? (ULong)(byte & 0x7F) << shift : 0;
      if (byte < 0x80)
         break;
   }
   return number;
}

// With its terminator; or nothing if it has none.
static DwarfBytes take_text(DwarfBytes* bytes)
{
   const UChar* start = bytes->at;
   while (bytes->at < bytes->end)
      if (!*bytes->at++)
         return (DwarfBytes){start, bytes->at};
   return (DwarfBytes){0};
}

static ULong take_length(DwarfBytes* bytes, UInt* offset_size)
{
   ULong length = take_number(bytes, 4);
   *offset_size = length == 0xFFFFFFFF ? 8 : 4;
   return *offset_size == 8 ? take_number(bytes, 8) : length;
}

static DwarfValue take_value(const Dwarf* dwarf, DwarfBytes* bytes, UInt form)
{
   DwarfValue value = {form == FORM_INDIRECT ? take_leb128(bytes) : form};
   form = value.form;
   if (form < N_FORMS && fixed_sizes[form])
      value.number = take_number(bytes, fixed_sizes[form]);
   else if (form == FORM_STRING)
      value.bytes = take_text(bytes);
   else if (form == FORM_REF_ADDR && dwarf->version == 2)
      value.number = take_number(bytes, sizeof(Addr));
   else if (form == FORM_STRP || form == FORM_LINE_STRP || form == FORM_SEC_OFFSET || form == FORM_REF_ADDR ||
      form == FORM_STRP_SUP || form == FORM_GNU_REF_ALT || form == FORM_GNU_STRP_ALT)
      value.number = take_number(bytes, dwarf->offset_size);
   else if (form != FORM_FLAG_PRESENT && form != FORM_IMPLICIT_CONST)
      value.number = take_leb128(bytes);

   if (form == FORM_EXPRLOC || form == FORM_BLOCK || form == FORM_BLOCK1 || form == FORM_BLOCK2 ||
      form == FORM_BLOCK4)
      value.bytes = take(bytes, value.number);
   return value;
}

static DwarfBytes load(const Dwarf* dwarf, DwarfBuffer* buffer, Extent section, ULong at, SizeT size)
{
   vector_reserve(buffer, size + 1);
   return (DwarfBytes){
      buffer->items, buffer->items + elf_read(dwarf->file, section, at, buffer->items, size)};
}

static ULong load_number(const Dwarf* dwarf, Extent section, ULong at, UInt size)
{
   UChar bytes[sizeof(ULong)];
   return take_number(&(DwarfBytes){bytes, bytes + elf_read(dwarf->file, section, at, bytes, size)}, size);
}

Dwarf dwarf_open(const ElfFile* file)
{
   Extent info = elf_section(file, ".debug_info");
   if (info.size == 0)
      return (Dwarf){file};
   return (Dwarf){file, info, elf_section(file, ".debug_abbrev"), elf_section(file, ".debug_line"),
      elf_section(file, ".debug_str"), elf_section(file, ".debug_line_str"),
      elf_section(file, ".debug_str_offsets"), elf_section(file, ".debug_addr")};
}

void dwarf_close(Dwarf* dwarf)
{
   vector_free(&dwarf->unit_ends);
   vector_free(&dwarf->unit);
   vector_free(&dwarf->abbreviation_bytes);
   vector_free(&dwarf->abbreviation_by_code);
}

typedef struct {
   UInt name, form;
   ULong constant;
} Attribute;

static Bool take_attribute(DwarfBytes* bytes, Attribute* attribute)
{
   attribute->name = take_leb128(bytes);
   attribute->form = take_leb128(bytes);
   attribute->constant = attribute->form == FORM_IMPLICIT_CONST ? take_leb128(bytes) : 0;
   return attribute->name != 0;
}

static void load_abbreviations(Dwarf* dwarf, ULong at)
{
   DwarfBytes bytes = load(dwarf, &dwarf->abbreviation_bytes, dwarf->abbreviations, at, MAX_TABLE_SIZE);
   dwarf->abbreviation_bytes.count = bytes.end - bytes.at;
   dwarf->abbreviation_by_code.count = 0;
   for (ULong code; (code = take_leb128(&bytes)) && code < MAX_ABBREVIATION_CODE;) {
      while (dwarf->abbreviation_by_code.count <= code)
         vector_push(&dwarf->abbreviation_by_code, NULL);
      dwarf->abbreviation_by_code.items[code] = bytes.at;
      take_leb128(&bytes);
      take(&bytes, 1);
      for (Attribute attribute; take_attribute(&bytes, &attribute);)
         continue;
   }
}

// With its header; or 0 at the end, and if it is damaged.
static ULong size_of_unit(const Dwarf* dwarf, ULong start)
{
   UChar header[12];
   DwarfBytes bytes = {header, header + elf_read(dwarf->file, dwarf->info, start, header, sizeof header)};
   UInt offset_size;
   ULong length = take_length(&bytes, &offset_size);
   return length == 0 || length > MIN_OF(dwarf->info.size - start, 1U << 30) ? 0 : bytes.at - header + length;
}

// False if it has no entries that describe variables or their types.
static Bool load_unit(Dwarf* dwarf, ULong start, ULong size)
{
   DwarfBytes bytes = load(dwarf, &dwarf->unit, dwarf->info, start, size);
   dwarf->unit_start = start;
   dwarf->next_unit = start + size;
   dwarf->rest = (DwarfBytes){0};
   take_length(&bytes, &dwarf->offset_size);
   dwarf->version = take_number(&bytes, 2);
   UInt kind = dwarf->version >= 5 ? take_number(&bytes, 1) : UNIT_COMPILE;
   take(&bytes, dwarf->version >= 5); // the size of an address comes before or after the next field
   ULong abbreviations = take_number(&bytes, dwarf->offset_size);
   take(&bytes, dwarf->version < 5);
   if (dwarf->version < 2 || dwarf->version > 5 || (kind != UNIT_COMPILE && kind != UNIT_PARTIAL))
      return False;
   load_abbreviations(dwarf, abbreviations);
   dwarf->rest = bytes;
   return dwarf_read_entry(dwarf, &dwarf->root);
}

Bool dwarf_next_unit(Dwarf* dwarf)
{
   for (ULong size; (size = size_of_unit(dwarf, dwarf->next_unit));)
      if (load_unit(dwarf, dwarf->next_unit, size))
         return True;
   return False;
}

static Bool load_unit_with(Dwarf* dwarf, ULong offset)
{
   ULong start = 0;
   for (SizeT i = 0;; start = dwarf->unit_ends.items[i++]) {
      if (i == dwarf->unit_ends.count) {
         ULong size = size_of_unit(dwarf, start);
         if (size == 0)
            return False;
         vector_push(&dwarf->unit_ends, start + size);
      }
      if (offset < dwarf->unit_ends.items[i])
         return load_unit(dwarf, start, dwarf->unit_ends.items[i] - start);
   }
}

static DwarfValue* field_for(DwarfEntry* entry, UInt attribute)
{
   switch (attribute) {
   case AT_NAME:
      return &entry->name;
   case AT_LOCATION:
      return &entry->location;
   case AT_DECL_FILE:
      return &entry->file;
   case AT_DECL_LINE:
      return &entry->line;
   case AT_TYPE:
      return &entry->type;
   case AT_SPECIFICATION:
   case AT_ABSTRACT_ORIGIN:
      return &entry->specification;
   case AT_DATA_MEMBER_LOCATION:
      return &entry->member_offset;
   case AT_STMT_LIST:
      return &entry->line_table;
   case AT_ADDR_BASE:
      return &entry->address_base;
   case AT_STR_OFFSETS_BASE:
      return &entry->string_base;
   default:
      return NULL;
   }
}

Bool dwarf_read_entry(Dwarf* dwarf, DwarfEntry* entry)
{
   DwarfBytes* bytes = &dwarf->rest;
   *entry = (DwarfEntry){0};
   if (bytes->at >= bytes->end)
      return False;
   ULong code = take_leb128(bytes);
   if (code == 0)
      return True;
   if (code >= dwarf->abbreviation_by_code.count || !dwarf->abbreviation_by_code.items[code])
      return False;
   DwarfBytes layout = {dwarf->abbreviation_by_code.items[code],
      dwarf->abbreviation_bytes.items + dwarf->abbreviation_bytes.count};
   entry->tag = take_leb128(&layout);
   entry->has_children = take_number(&layout, 1) != 0;
   for (Attribute attribute; take_attribute(&layout, &attribute);) {
      DwarfValue value = take_value(dwarf, bytes, attribute.form);
      value.number += attribute.constant;
      // From the start of the section, so that another reader can follow it.
      if (value.form >= FORM_REF1 && value.form <= FORM_REF_UDATA)
         value = (DwarfValue){FORM_REF_ADDR, dwarf->unit_start + value.number};
      DwarfValue* field = field_for(entry, attribute.name);
      if (field)
         *field = value;
   }
   return True;
}

Bool dwarf_follow(Dwarf* dwarf, DwarfValue reference, DwarfEntry* entry)
{
   ULong offset = reference.number;
   Bool is_loaded = offset >= dwarf->unit_start && offset < dwarf->next_unit && dwarf->rest.end;
   if (reference.form != FORM_REF_ADDR || (!is_loaded && !load_unit_with(dwarf, offset)))
      return False;
   dwarf->rest.at = dwarf->unit.items;
   take(&dwarf->rest, offset - dwarf->unit_start);
   return dwarf_read_entry(dwarf, entry);
}

Addr dwarf_address(const Dwarf* dwarf, const DwarfValue* location)
{
   DwarfBytes bytes = location->bytes;
   UInt operation = take_number(&bytes, 1);
   Addr address = 0;
   if (operation == OP_ADDR)
      address = take_number(&bytes, sizeof(Addr));
   else if (operation == OP_ADDRX)
      address = load_number(dwarf, dwarf->addresses,
         dwarf->root.address_base.number + take_leb128(&bytes) * sizeof(Addr), sizeof(Addr));
   return bytes.at == bytes.end ? address : 0;
}

const HChar* dwarf_text(const Dwarf* dwarf, const DwarfValue* value)
{
   if (value->form == FORM_STRING)
      return value->bytes.at ? name_intern((const HChar*)value->bytes.at) : NULL;
   if (value->form == FORM_STRP || value->form == FORM_LINE_STRP)
      return elf_read_text(
         dwarf->file, value->form == FORM_STRP ? dwarf->strings : dwarf->line_strings, value->number);
   if (value->form != FORM_STRX && (value->form < FORM_STRX1 || value->form > FORM_STRX4))
      return NULL;
   ULong at = dwarf->root.string_base.number + value->number * dwarf->offset_size;
   return elf_read_text(
      dwarf->file, dwarf->strings, load_number(dwarf, dwarf->string_offsets, at, dwarf->offset_size));
}

// Takes one of DWARF 5's tables of directories or files, and gives the path in the row of that number.
static DwarfValue take_path_table(const Dwarf* dwarf, DwarfBytes* bytes, ULong number)
{
   DwarfValue path = {0};
   UInt n_columns = take_number(bytes, 1);
   DwarfBytes first_column = *bytes;
   for (UInt i = 0; i < 2 * n_columns; i++)
      take_leb128(bytes);
   ULong n_rows = take_leb128(bytes);
   for (ULong row = 0; row < MIN_OF(n_rows, MAX_TABLE_SIZE) && bytes->at < bytes->end; row++) {
      DwarfBytes columns = first_column;
      for (UInt i = 0; i < n_columns; i++) {
         ULong content = take_leb128(&columns);
         DwarfValue value = take_value(dwarf, bytes, take_leb128(&columns));
         if (row == number && content == CONTENT_PATH)
            path = value;
      }
   }
   return path;
}

static DwarfValue take_old_path_tables(DwarfBytes* bytes, ULong number)
{
   while (bytes->at < bytes->end && *bytes->at)
      take_text(bytes);
   take(bytes, 1);
   for (ULong row = 1; bytes->at < bytes->end && *bytes->at; row++) {
      DwarfBytes name = take_text(bytes);
      if (row == number)
         return (DwarfValue){FORM_STRING, .bytes = name};
      for (UInt i = 0; i < 3; i++) // its directory, time and size
         take_leb128(bytes);
   }
   return (DwarfValue){0};
}

const HChar* dwarf_file_name(const Dwarf* dwarf, ULong number)
{
   DwarfBuffer buffer = {0};
   DwarfBytes bytes = load(dwarf, &buffer, dwarf->lines, dwarf->root.line_table.number, MAX_TABLE_SIZE);
   // The assembler writes this table, and may choose another size of offsets than the compiler did.
   Dwarf table = {0};
   take_length(&bytes, &table.offset_size);
   UInt version = take_number(&bytes, 2);
   // The header's length and the line program's settings, and then the lengths of its instructions.
   take(&bytes, table.offset_size + 4 + (version >= 4) + (version >= 5 ? 2 : 0));
   take(&bytes, take_number(&bytes, 1) - 1);
   if (version >= 5)
      take_path_table(&table, &bytes, 0);
   DwarfValue path =
      version >= 5 ? take_path_table(&table, &bytes, number) : take_old_path_tables(&bytes, number);
   const HChar* name = dwarf_text(dwarf, &path);
   vector_free(&buffer);
   return name;
}
