// SPDX-License-Identifier: GPL-2.0-or-later
// What a type is behind its typedefs and declarations, and how much room it takes.

#include "analyser/types.h"

#include "analyser/index.h"
#include "analyser/names.h"

#include <search.h>

typedef struct {
   const char* name;  // with its scope
   bool is_demangled; // so its template arguments may be spelled otherwise than the compiler's
   bool is_unique;    // C++ allows only one definition of it
   Entry found;
   bool is_ambiguous;
} ClassSearch;

// What has been worked out about an entry.
typedef struct {
   void* entry;
   bool was_searched;
   Entry definition;
   uint64_t alignment;
} Facts;

static void* known_facts;

static int compare_facts(const void* left, const void* right)
{
   return COMPARE((uintptr_t)((const Facts*)left)->entry, (uintptr_t)((const Facts*)right)->entry);
}

static Facts* facts_about(Entry entry)
{
   Facts** known = tfind(&(Facts){.entry = entry.die.addr}, &known_facts, compare_facts);
   if (known)
      return *known;
   Facts* facts = allocate(sizeof(Facts));
   facts->entry = entry.die.addr;
   tsearch(facts, &known_facts, compare_facts);
   return facts;
}

Entry type_peel(Entry type)
{
   for (unsigned i = 0; i < MAX_NESTING; i++) {
      switch (entry_tag(type)) {
      case DW_TAG_typedef:
      case DW_TAG_const_type:
      case DW_TAG_volatile_type:
      case DW_TAG_restrict_type:
      case DW_TAG_atomic_type:
         type = entry_type(type);
         break;
      default:
         if (!type.object || !dwarf_hasattr(&type.die, DW_AT_signature))
            return type;
         type = entry_reference(type, DW_AT_signature);
      }
   }
   return (Entry){0};
}

// The mangled names of a class's methods spell the class as its type information does.
static bool has_method_of(Entry class, const char* demangled)
{
   entry_for_each_child (child, class) {
      const char* mangled = entry_tag(child) == DW_TAG_subprogram ? entry_linkage_name(child) : NULL;
      // The name of a method template starts with its result.
      char* method =
         mangled && !strchr(entry_name(child) ? entry_name(child) : "<", '<') ? text_demangle(mangled) : NULL;
      if (method) {
         bool is_of_class =
            text_starts_with(method, demangled) && text_starts_with(method + strlen(demangled), "::");
         free(method);
         return is_of_class;
      }
   }
   return false;
}

static bool is_same_class(Entry a, Entry b)
{
   return entry_number(a, DW_AT_byte_size, 0) == entry_number(b, DW_AT_byte_size, 0) &&
      entry_number(a, DW_AT_decl_line, 0) == entry_number(b, DW_AT_decl_line, 0) &&
      strcmp(path_file_name(entry_declared_at(a).file ?: ""),
         path_file_name(entry_declared_at(b).file ?: "")) == 0;
}

// gcc and clang space nested arguments differently from each other and from the demangler.
static bool is_same_but_for_spaces(const char* a, const char* b)
{
   for (;; a++, b++) {
      a += strspn(a, " ");
      b += strspn(b, " ");
      if (*a != *b || !*a)
         return *a == *b;
   }
}

static bool consider_class(Entry class, void* context)
{
   ClassSearch* search = context;
   // Most candidates are other instances of one template, and their own names show that quickly.
   const char* own = entry_name(class);
   if (!own || (!search->is_demangled && !strstr(search->name, own)))
      return false;
   if (!(search->is_demangled && strchr(search->name, '<') && has_method_of(class, search->name)) &&
      !is_same_but_for_spaces(name_with_scope(class), search->name))
      return false;
   search->is_ambiguous |= search->found.object && !is_same_class(search->found, class);
   search->found = search->found.object ? search->found : class;
   return search->is_unique || search->is_ambiguous;
}

static Entry find_class(Object* first, const char* own_name, ClassSearch search)
{
   search.is_unique &= !strstr(search.name, "(anonymous namespace)");
   index_classes(first, own_name, consider_class, &search);
   if (!search.found.object || !search.is_unique)
      list_for_each (object, &all_objects)
         if (*object != first && index_classes(*object, own_name, consider_class, &search))
            break;
   return search.is_ambiguous ? (Entry){0} : search.found;
}

static bool is_library_string(Entry type)
{
   return type_is_named(type, "basic_string") && strcmp(name_of_library(type), "std") == 0;
}

// A unit that dwz has made does not say what its language is, so this goes by the name.
bool type_is_known_by_tag(Entry class)
{
   return entry_tag(class) != DW_TAG_class_type && !strpbrk(name_with_scope(class) ?: "", ":<");
}

Entry type_resolve(Entry type)
{
   type = type_peel(type);
   if (!entry_is_class(type) || !entry_is_declaration(type) || !entry_name(type) || is_library_string(type))
      return type;
   Facts* facts = facts_about(type);
   if (!facts->was_searched) {
      facts->was_searched = true;
      const char* name = name_with_scope(type);
      bool is_unique = !type_is_known_by_tag(type);
      facts->definition =
         find_class(type.object, entry_name(type), (ClassSearch){.name = name, .is_unique = is_unique});
   }
   return facts->definition.object ? facts->definition : type;
}

Entry type_of_mangled_class(Object* object, const char* mangled)
{
   const char* demangled = text_demangle(text_format("_ZTS%s", mangled));
   if (!demangled || !text_starts_with(demangled, "typeinfo name for "))
      return (Entry){0};
   const char* name = demangled + strlen("typeinfo name for ");
   const char* own_name = name;
   int depth = 0;
   for (const char* at = name; *at; at++) {
      depth += (*at == '<') - (*at == '>');
      if (depth == 0 && text_starts_with(at, "::"))
         own_name = at + 2;
   }
   return find_class(object, own_name, (ClassSearch){.name = name, .is_demangled = true, .is_unique = true});
}

bool type_is_pointer(Entry peeled)
{
   int tag = entry_tag(peeled);
   return tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type;
}

bool type_is_named(Entry type, const char* names)
{
   const char* name = entry_name(type);
   return name && text_is_among(name, strcspn(name, "<"), names);
}

uint64_t type_array_length(Entry array, unsigned* n_dimensions)
{
   uint64_t length = 1;
   *n_dimensions = 0;
   entry_for_each_child (range, array) {
      if (entry_tag(range) == DW_TAG_subrange_type) {
         length *= entry_number(range, DW_AT_count, entry_number(range, DW_AT_upper_bound, ~0ULL) + 1);
         ++*n_dimensions;
      }
   }
   return *n_dimensions ? length : 0;
}

// clang leaves the definition of std::string to the library, whose debug information is rarely there.
static uint64_t size_of_library_string(Entry type)
{
   const char* name = name_with_scope(type);
   uint64_t word = type.object->word_size;
   if (text_starts_with(name, "std::__cxx11::"))
      return 2 * word + 16;
   return text_starts_with(name, "std::basic_string") ? word : 3 * word;
}

uint64_t type_size(Entry type)
{
   uint64_t length = 1;
   type = type_resolve(type);
   for (unsigned i = 0, n_dimensions; entry_tag(type) == DW_TAG_array_type && i < MAX_NESTING; i++) {
      length *= type_array_length(type, &n_dimensions);
      type = type_resolve(entry_type(type));
   }
   if (!type.object)
      return 0;
   if (entry_is_declaration(type) && is_library_string(type))
      return length * size_of_library_string(type);
   return length * entry_number(type, DW_AT_byte_size, type_is_pointer(type) ? type.object->word_size : 0);
}

static uint64_t alignment_of_scalar(Entry type)
{
   uint64_t size = type_size(type) >> (entry_number(type, DW_AT_encoding, 0) == DW_ATE_complex_float);
   if (entry_tag(type) == DW_TAG_ptr_to_member_type || size == 0)
      return type.object->word_size;
   return type.object->machine == EM_386 && size > 4 && size != 16 ? 4 : size;
}

static uint64_t alignment_within(Entry declared, unsigned depth)
{
   uint64_t stated = entry_number(declared, DW_AT_alignment, 0);
   Entry type = type_resolve(declared);
   stated = stated ? stated : entry_number(type, DW_AT_alignment, 0);
   if (stated || !type.object || depth > MAX_NESTING)
      return stated ? stated : 1;
   if (entry_tag(type) == DW_TAG_array_type)
      return dwarf_hasattr(&type.die, DW_AT_GNU_vector) ? type_size(type)
                                                        : alignment_within(entry_type(type), depth + 1);
   if (!entry_is_class(type))
      return alignment_of_scalar(type);
   if (entry_is_declaration(type))
      return type.object->word_size;
   Facts* facts = facts_about(type);
   if (facts->alignment)
      return facts->alignment;
   facts->alignment = 1;
   uint64_t size = type_size(type);
   entry_for_each_child (part, type) {
      if ((entry_tag(part) != DW_TAG_member && entry_tag(part) != DW_TAG_inheritance) ||
         entry_is_declaration(part))
         continue;
      uint64_t alignment =
         entry_number(part, DW_AT_alignment, 0) ?: alignment_within(entry_type(part), depth + 1);
      // A size that is no multiple of it shows that the class is packed.
      if (alignment > facts->alignment && size % alignment == 0)
         facts->alignment = alignment;
   }
   return facts->alignment;
}

uint64_t type_alignment(Entry type)
{
   return alignment_within(type, 0);
}

Entry type_argument(Entry class, unsigned position)
{
   entry_for_each_child (child, class)
      if (entry_tag(child) == DW_TAG_template_type_parameter && position-- == 0)
         return entry_type(child);
   return (Entry){0};
}
