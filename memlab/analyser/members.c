// SPDX-License-Identifier: GPL-2.0-or-later
// Finds a class's members by offset and by name.

#include "analyser/members.h"

#include "analyser/index.h"
#include "analyser/names.h"
#include "analyser/types.h"

#define UNKNOWN_OFFSET (~0ULL)

// The libraries' containers keep their members within this many layers. Classes have more layers of bases.
enum { MAX_LAYERS = 7, MAX_BASES = 24 };

static bool is_virtual_base(Entry part)
{
   return entry_tag(part) == DW_TAG_inheritance && entry_number(part, DW_AT_virtuality, 0) != 0;
}

// A member or a base that lies at a fixed offset.
static bool is_part(Entry child)
{
   int tag = entry_tag(child);
   return (tag == DW_TAG_member && !entry_is_declaration(child)) ||
      (tag == DW_TAG_inheritance && !is_virtual_base(child));
}

static uint64_t offset_of(Entry part)
{
   Dwarf_Attribute location;
   if (!dwarf_attr(&part.die, DW_AT_data_member_location, &location))
      return entry_number(part, DW_AT_data_bit_offset, 0) / 8;
   Dwarf_Op* steps;
   size_t n_steps;
   bool is_plain = dwarf_getlocation(&location, &steps, &n_steps) == 0 && n_steps == 1 &&
      steps[0].atom == DW_OP_plus_uconst;
   return is_plain ? steps[0].number : UNKNOWN_OFFSET;
}

// Where the class's data ends, without its virtual bases and without padding. 0 for an empty class.
static uint64_t data_size(Entry class, unsigned depth)
{
   uint64_t size = 0;
   entry_for_each_child (part, depth < MAX_BASES ? class : (Entry){0}) {
      uint64_t end = is_virtual_base(part) ? class.object->word_size : 0;
      if (is_part(part) && entry_tag(part) == DW_TAG_member) {
         uint64_t bits = entry_number(part, DW_AT_bit_size, 0);
         uint64_t first_bit = entry_number(part, DW_AT_data_bit_offset, UNKNOWN_OFFSET);
         end = bits && first_bit != UNKNOWN_OFFSET ? (first_bit + bits + 7) / 8
                                                   : offset_of(part) + type_size(entry_type(part));
      } else if (is_part(part)) {
         uint64_t own = data_size(type_resolve(entry_type(part)), depth + 1);
         end = own ? offset_of(part) + own : 0;
      }
      size = end > size ? end : size;
   }
   return size;
}

typedef struct {
   uint64_t offset;
   Member found;
   unsigned n_found;
   uint64_t last_start; // of any member
   Member unsized;      // the nearest member before the offset, if its size is unknown or open
   uint64_t nearest_start;
} Search;

static bool is_open_array(Entry type)
{
   unsigned n_dimensions;
   type = type_peel(type);
   return entry_tag(type) == DW_TAG_array_type && type_array_length(type, &n_dimensions) <= 1;
}

static void consider_member(Search* search, Member member)
{
   Entry type = entry_type(member.entry);
   uint64_t word = member.entry.object->word_size;
   search->last_start = member.offset > search->last_start ? member.offset : search->last_start;
   if (member.offset > search->offset || dwarf_hasattr(&member.entry.die, DW_AT_bit_size))
      return;
   uint64_t size = type_size(type);
   if (search->offset - member.offset + word <= size) {
      search->found = member;
      search->n_found++;
   } else if (member.offset >= search->nearest_start) {
      search->unsized = is_open_array(type) ? member : (Member){0};
   }
   search->nearest_start = member.offset > search->nearest_start ? member.offset : search->nearest_start;
}

// The variants of a Rust enum are classes that all start where the enum does.
static void search_class(Search* search, Entry class, uint64_t start, unsigned depth)
{
   entry_for_each_child (part, depth < MAX_BASES ? class : (Entry){0}) {
      int tag = entry_tag(part);
      if (tag == DW_TAG_variant_part) {
         entry_for_each_child (variant, part)
            if (entry_tag(variant) == DW_TAG_variant)
               search_class(search, type_resolve(entry_type(entry_first_child(variant))), start, depth + 1);
      } else if (!is_part(part) || offset_of(part) == UNKNOWN_OFFSET) {
         continue;
      } else if (tag == DW_TAG_member) {
         consider_member(search, (Member){part, class, start + offset_of(part), false});
      } else {
         // A library's class stays whole, so that a class derived from a container is read as one.
         Entry base = type_resolve(entry_type(part));
         if (strcmp(name_of_library(base), "std") == 0 && strcmp(name_of_library(class), "std") != 0)
            consider_member(search, (Member){part, class, start + offset_of(part), false});
         else
            search_class(search, base, start + offset_of(part), depth + 1);
      }
   }
}

static void list_virtual_bases(Entries* bases, Entry class, unsigned depth)
{
   entry_for_each_child (part, depth < MAX_BASES ? class : (Entry){0}) {
      if (entry_tag(part) != DW_TAG_inheritance)
         continue;
      Entry base = type_resolve(entry_type(part));
      bool is_new = is_virtual_base(part) && entry_name(base);
      list_for_each (known, bases)
         is_new = is_new && strcmp(name_with_scope(*known), name_with_scope(base)) != 0;
      if (is_new)
         list_push(bases, base);
      list_virtual_bases(bases, base, depth + 1);
   }
}

// That of a base, which does not bring its virtual bases with it.
static uint64_t alignment_as_base(Entry class, unsigned depth)
{
   Entries bases = {0};
   list_virtual_bases(&bases, class, 0);
   free(bases.items);
   if (bases.count == 0)
      return type_alignment(class);
   uint64_t most = class.object->word_size;
   entry_for_each_child (part, depth < MAX_BASES ? class : (Entry){0}) {
      uint64_t own = !is_part(part) ? 0
         : entry_tag(part) == DW_TAG_member
         ? entry_number(part, DW_AT_alignment, 0) ?: type_alignment(entry_type(part))
         : alignment_as_base(type_resolve(entry_type(part)), depth + 1);
      most = own > most ? own : most;
   }
   return most;
}

// Only the program's memory says where virtual bases are, so this lays them out by the rules of the C++ ABI.
// A base with nothing but a table pointer may share that pointer with another class. The class's size shows
// whether they all do or none does; in any other case the bases stay unknown.
static void search_virtual_bases(Search* search, Entry class)
{
   Entries bases = {0};
   list_virtual_bases(&bases, class, 0);
   for (int do_share = 1; do_share >= 0 && bases.count > 0; do_share--) {
      Search trial = *search;
      uint64_t end = data_size(class, 0);
      list_for_each (base, &bases) {
         uint64_t size = data_size(*base, 0);
         bool has_table = class_has_virtual_table(*base);
         if (size == 0 || (do_share && has_table && size == class.object->word_size))
            continue;
         uint64_t start = round_up(end, alignment_as_base(*base, 0));
         search_class(&trial, *base, start, 0);
         end = start + size;
      }
      if (round_up(end, type_alignment(class)) == type_size(class)) {
         *search = trial;
         break;
      }
   }
   free(bases.items);
}

Member member_at(Entry class, uint64_t offset, bool is_complete)
{
   Search search = {.offset = offset};
   search_class(&search, class, 0, 0);
   if (search.n_found == 0 && is_complete)
      search_virtual_bases(&search, class);
   bool is_in_open_array = search.n_found == 0 && search.unsized.offset == search.last_start &&
      entry_tag(class) != DW_TAG_union_type;
   Member member = search.n_found == 1 ? search.found : is_in_open_array ? search.unsized : (Member){0};
   member.is_last = member.offset == search.last_start;
   return member;
}

static bool has_namesake(Entry class, Member member, unsigned depth)
{
   entry_for_each_child (part, depth < MAX_BASES ? class : (Entry){0}) {
      if (entry_tag(part) == DW_TAG_inheritance
            ? has_namesake(type_resolve(entry_type(part)), member, depth + 1)
            : entry_tag(part) == DW_TAG_member &&
               strcmp(entry_name(part) ?: "", entry_name(member.entry)) == 0 &&
               strcmp(entry_name(class) ?: "", entry_name(member.owner) ?: "") != 0)
         return true;
   }
   return false;
}

bool member_is_hidden(Member member, Entry class)
{
   return member.owner.die.addr != class.die.addr && has_namesake(class, member, 0);
}

typedef bool (*Test)(Entry part, const char* names);

static Member find_in_layer(Entry class, unsigned layer, Test test, const char* names)
{
   entry_for_each_child (part, entry_is_class(class) ? class : (Entry){0}) {
      if (!is_part(part))
         continue;
      Member found = {0};
      if (layer > 0)
         found = find_in_layer(type_resolve(entry_type(part)), layer - 1, test, names);
      else if (test(part, names))
         found = (Member){.entry = part, .owner = class};
      if (found.entry.object) {
         found.offset += offset_of(part);
         return found;
      }
   }
   return (Member){0};
}

static Member find_nearest(Entry class, Test test, const char* names)
{
   Member found = {0};
   for (unsigned layer = 0; layer < MAX_LAYERS && names && !found.entry.object; layer++)
      found = find_in_layer(class, layer, test, names);
   return found;
}

Member member_named(Entry class, const char* names)
{
   return find_nearest(class, type_is_named, names);
}

static bool has_type_named(Entry part, const char* names)
{
   return type_is_named(type_peel(entry_type(part)), names);
}

Entry member_class_named(Entry class, const char* names)
{
   return type_is_named(class, names)
      ? class
      : type_resolve(entry_type(find_nearest(class, has_type_named, names).entry));
}

static bool has_virtual_table(Entry class, unsigned depth)
{
   entry_for_each_child (part, depth < MAX_BASES && entry_is_class(class) ? class : (Entry){0}) {
      if (is_virtual_base(part) ||
         (entry_tag(part) == DW_TAG_member && text_starts_with(entry_name(part) ?: "", "_vptr")))
         return true;
      if (entry_tag(part) == DW_TAG_inheritance &&
         has_virtual_table(type_resolve(entry_type(part)), depth + 1))
         return true;
   }
   return false;
}

bool class_has_virtual_table(Entry class)
{
   return has_virtual_table(class, 0);
}

bool class_points_to_itself(Entry class)
{
   entry_for_each_child (part, entry_is_class(class) ? class : (Entry){0}) {
      Entry type = is_part(part) ? type_peel(entry_type(part)) : (Entry){0};
      if (type_is_pointer(type) && type_peel(entry_type(type)).die.addr == class.die.addr)
         return true;
   }
   return false;
}
