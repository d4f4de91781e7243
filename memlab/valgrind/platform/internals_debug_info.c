// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps Valgrind 3.19 away from the parts of DWARF 5 that it cannot read. It would end the run over them.
//
// What it misreads is in .debug_info, and it can read the line tables. So for such an object it is given each
// line table with a made-up unit of .debug_info. Symbols and unwind tables are read elsewhere, as usual.
//
// It also spends much of its start-up looking for inlined calls in units that have none, which it is spared.

#include "core/support/word_map.h"
#include "platform/internals.h"

#if VALGRIND_RELEASE < 320

// Valgrind's view of an ELF file, with its sections unpacked, and a part of that. `image` may be NULL.
typedef struct Image Image;
typedef struct {
   Image* image;
   ULong offset;
   ULong size;
} Slice;

extern Bool VG_(clo_read_var_info);
extern Image* vgModuleLocal_img_from_local_file(const HChar* path);
extern void vgModuleLocal_img_get(void* to, Image* image, ULong offset, SizeT size);
extern void vgModuleLocal_img_done(Image* image);

// The first reads source lines. The second, which Valgrind calls next, reads inlined calls and variables.
void vgModuleLocal_read_debuginfo_dwarf3(DebugInfo* object, Slice info, Slice types, Slice abbreviations,
   Slice lines, Slice strings, Slice shared_strings, Slice line_strings);
void vgModuleLocal_new_dwarf3_reader(DebugInfo*, Slice, Slice, Slice, Slice, Slice, Slice, Slice, Slice,
   Slice, Slice, Slice, Slice, Slice, Slice);
DECLARE_WRAPPER(vgModuleLocal_read_debuginfo_dwarf3);
DECLARE_WRAPPER(vgModuleLocal_new_dwarf3_reader);

enum { UNIT_COMPILE = 1, UNIT_TYPE = 2, UNIT_PARTIAL = 3 };
enum {
   TAG_COMPILE_UNIT = 0x11,
   TAG_INLINED_CALL = 0x1D,
   ATTRIBUTE_LINE_TABLE = 0x10,
   ATTRIBUTE_DIRECTORY = 0x1B
};
enum {
   FORM_STRING = 0x08,
   FORM_DATA1 = 0x0B,
   FORM_REF_ADDR = 0x10,
   FORM_STRX = 0x1A,
   FORM_ADDRX = 0x1B,
   FORM_LINE_STRP = 0x1F,
   FORM_IMPLICIT_CONST = 0x21,
   FORM_LOCLISTX = 0x22,
   FORM_RNGLISTX = 0x23,
   FORM_STRX1 = 0x25,
   FORM_ADDRX4 = 0x2C,
};

// How much of an object's .debug_info Valgrind can read.
typedef enum { READS_ALL, READS_INLINED_CALLS, READS_NOTHING } Readable;

// Valgrind reads from files only, so these are read from the tool's own. Each unit says that its line table
// is at the start of the section, and its directory at the start of the shared strings.
static const struct {
   UChar abbreviations[11];
   UChar narrow_unit[17];
   UChar wide_unit[33];
} made_up = {
   {1, TAG_COMPILE_UNIT, 0, ATTRIBUTE_LINE_TABLE, FORM_DATA1, ATTRIBUTE_DIRECTORY, 0xA1,
      0x3E}, // GNU_strp_alt
   // The length, the version, the size of an address, and the number of the abbreviation.
   {[0] = 13, [4] = 4, [10] = sizeof(Addr), [11] = 1},
   {0xFF, 0xFF, 0xFF, 0xFF, [4] = 21, [12] = 4, [22] = sizeof(Addr), [23] = 1},
};

typedef struct {
   Bool has_indexed_forms; // which lead into other sections. clang and Go use them
   Bool has_references_between_units;
   WordMap tables_without_inlining; // by their offsets, plus 1
} Abbreviations;

// Of the object that is being read.
static Readable latest;
static Abbreviations latest_abbreviations;

// Takes a number off the front of the slice. 0 at its end.
static ULong take(Slice* slice, UInt size)
{
   ULong value = 0;
   size = MIN_OF(size, slice->size);
   if (size > 0)
      vgModuleLocal_img_get(&value, slice->image, slice->offset, size);
   slice->offset += size;
   slice->size -= size;
   return value;
}

// A unit of .debug_info, or a table of .debug_line.
typedef struct {
   Slice whole;
   Slice rest; // after the version
   UInt offset_size;
   UInt version;
} Unit;

static Bool take_unit(Slice* section, Unit* unit)
{
   *unit = (Unit){.whole = *section, .offset_size = 4};
   ULong length = take(section, 4);
   if (length == 0xFFFFFFFF) {
      unit->offset_size = 8;
      length = take(section, 8);
   }
   if (length == 0 || length > section->size)
      return False;
   unit->rest = (Slice){section->image, section->offset, length};
   unit->version = take(&unit->rest, 2);
   section->offset += length;
   section->size -= length;
   unit->whole.size = section->offset - unit->whole.offset;
   return True;
}

// Gives the low bits of a LEB128 number, which are all that a form has.
static UInt step_number(const UChar** at, const UChar* end)
{
   UInt value = 0;
   for (UInt shift = 0; *at < end; shift += 7) {
      UChar byte = *(*at)++;
      value |= shift < 32 ? (UInt)(byte & 0x7F) << shift : 0;
      if (byte < 0x80)
         break;
   }
   return value;
}

// Steps over one unit's table, and gives whether it has an entry for inlined calls.
static Bool survey_table(const UChar** at, const UChar* end, Abbreviations* found)
{
   Bool has_inlining = False;
   while (step_number(at, end) != 0) {
      has_inlining |= step_number(at, end) == TAG_INLINED_CALL;
      step_number(at, end); // whether it has children
      for (UInt attribute = 1, form = 1; attribute || form;) {
         attribute = step_number(at, end);
         form = step_number(at, end);
         if (form == FORM_IMPLICIT_CONST)
            step_number(at, end);
         found->has_references_between_units |= form == FORM_REF_ADDR;
         found->has_indexed_forms |= form == FORM_STRX || form == FORM_ADDRX || form == FORM_LOCLISTX ||
            form == FORM_RNGLISTX || (form >= FORM_STRX1 && form <= FORM_ADDRX4);
      }
   }
   return has_inlining;
}

static Abbreviations survey(Slice section)
{
   Abbreviations found = {0};
   UChar* copy = VG_(malloc)("memlab.abbreviations", section.size + 1);
   if (section.size > 0)
      vgModuleLocal_img_get(copy, section.image, section.offset, section.size);
   for (const UChar *at = copy, *end = copy + section.size; at < end;) {
      UWord offset = at - copy;
      if (!survey_table(&at, end, &found))
         *word_map_slot(&found.tables_without_inlining, offset + 1) = True;
   }
   VG_(free)(copy);
   return found;
}

static Readable what_is_readable(Slice info)
{
   Readable readable = READS_ALL;
   Bool has_version_5 = False;
   for (Unit unit; take_unit(&info, &unit);) {
      if (unit.version < 5)
         continue;
      has_version_5 = True;
      UInt type = take(&unit.rest, 1);
      // The other types are those of -gsplit-dwarf. gcc's wide units have narrow line tables.
      if (unit.offset_size == 8 || (type != UNIT_COMPILE && type != UNIT_TYPE && type != UNIT_PARTIAL))
         return READS_NOTHING;
      if (type == UNIT_TYPE)
         readable = READS_INLINED_CALLS;
   }
   return has_version_5 && latest_abbreviations.has_indexed_forms ? READS_NOTHING : readable;
}

// From version 5 on, a line table's first directory is the compiler's. The others may be relative to it.
static Slice directory_of(Unit table, Slice line_strings)
{
   Slice* header = &table.rest;
   take(header, 2); // the sizes of an address and of a segment
   take(header, table.offset_size);
   take(header, 5); // the parameters of the line program
   for (UInt n_opcodes = take(header, 1); n_opcodes > 1; n_opcodes--)
      take(header, 1);
   UInt n_fields = take(header, 1);
   take(header, 1); // the one field is the path
   UInt form = take(header, 1);
   while (take(header, 1) >= 0x80) // the number of directories
      continue;
   if (table.version < 5 || n_fields != 1)
      return (Slice){NULL};
   if (form == FORM_STRING)
      return *header;
   ULong offset = take(header, table.offset_size);
   if (form != FORM_LINE_STRP || offset >= line_strings.size)
      return (Slice){NULL};
   return (Slice){line_strings.image, line_strings.offset + offset, line_strings.size - offset};
}

static void read_line_tables(DebugInfo* object, Slice lines, Slice strings, Slice line_strings)
{
   const NSegment* segment = VG_(am_find_nsegment)((Addr)&made_up);
   const HChar* path = VG_(am_get_filename)(segment);
   Image* tool = path ? vgModuleLocal_img_from_local_file(path) : NULL;
   if (!tool)
      return;
   ULong shift = segment->offset - segment->start;
#define MADE_UP(member) ((Slice){tool, (Addr)made_up.member + shift, sizeof made_up.member})
   for (Unit table; take_unit(&lines, &table);)
      __real_vgModuleLocal_read_debuginfo_dwarf3(object,
         table.offset_size == 8 ? MADE_UP(wide_unit) : MADE_UP(narrow_unit), (Slice){NULL},
         MADE_UP(abbreviations), table.whole, strings, directory_of(table, line_strings), line_strings);
   vgModuleLocal_img_done(tool);
}

void __wrap_vgModuleLocal_read_debuginfo_dwarf3(DebugInfo* object, Slice info, Slice types,
   Slice abbreviations, Slice lines, Slice strings, Slice shared_strings, Slice line_strings)
{
   word_map_free(&latest_abbreviations.tables_without_inlining);
   latest_abbreviations = survey(abbreviations);
   latest = what_is_readable(info);
   if (latest == READS_ALL)
      __real_vgModuleLocal_read_debuginfo_dwarf3(
         object, info, types, abbreviations, lines, strings, shared_strings, line_strings);
   else
      read_line_tables(object, lines, strings, line_strings);
}

static Bool may_have_inlined_calls(Unit unit)
{
   if (unit.version >= 5)
      take(&unit.rest, 2); // its type, and the size of an address
   UWord table = take(&unit.rest, unit.offset_size);
   return !word_map_get(&latest_abbreviations.tables_without_inlining, table + 1);
}

// The other slices are sections that it needs whole.
void __wrap_vgModuleLocal_new_dwarf3_reader(DebugInfo* object, Slice info, Slice b, Slice c, Slice d, Slice e,
   Slice f, Slice g, Slice h, Slice i, Slice shared_info, Slice k, Slice l, Slice m, Slice n)
{
#define READ(part) \
   __real_vgModuleLocal_new_dwarf3_reader(object, part, b, c, d, e, f, g, h, i, shared_info, k, l, m, n)
   if (latest == READS_NOTHING)
      return;
   if (VG_(clo_read_var_info) || shared_info.image || latest_abbreviations.has_references_between_units) {
      READ(info);
      return;
   }
   for (Unit unit; take_unit(&info, &unit);)
      if (may_have_inlined_calls(unit))
         READ(unit.whole);
}

#endif
