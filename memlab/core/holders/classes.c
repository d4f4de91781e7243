// SPDX-License-Identifier: GPL-2.0-or-later
// Tells an object's C++ class from its first word.

#include "core/holders/classes.h"

#include "core/holders/labels.h"
#include "core/holders/origins.h"

enum { WORD = sizeof(Addr), NOT_A_CLASS = 1, MAX_MANGLED = 400 };

// Gives 0 if there is no such word.
static Addr word_in_an_object(Study* study, Addr address)
{
   UWord word;
   return study->owners->is_in_object(study->owners, address) && view_read(study->view, address, &word) ? word
                                                                                                        : 0;
}

static const HChar* text_at(Study* study, Addr address)
{
   UChar text[MAX_MANGLED];
   for (UInt i = 0; i < MAX_MANGLED && study->owners->is_in_object(study->owners, address + i) &&
        view_read_byte(study->view, address + i, &text[i]);
        i++)
      if (!text[i])
         return names_intern(study->symbols->names, (const HChar*)text);
   return NULL;
}

// The word before a table's functions points at the class's type information, which has its mangled name.
static const HChar* type_name_for(Study* study, Addr vtable)
{
   Addr type = word_in_an_object(study, vtable - WORD);
   return type ? text_at(study, word_in_an_object(study, type + WORD)) : NULL;
}

// This works in a stripped program too.
static const HChar* symbol_from_type_information(Study* study, Addr vtable)
{
   // Type information is itself an object, of one of the runtime's classes.
   const HChar* runtime_class =
      type_name_for(study, word_in_an_object(study, word_in_an_object(study, vtable - WORD)));
   const HChar* name =
      runtime_class && strstr(runtime_class, "__cxxabiv1") ? type_name_for(study, vtable) : NULL;
   return name ? label_format(study->symbols->names, "_ZTV%s", name + (name[0] == '*'))
               : NULL; // a star marks internal linkage
}

// Code built with -fno-rtti has a null pointer in place of the type information, so only a symbol can name
// the table.
static const HChar* symbol_from_file(Study* study, Addr vtable)
{
   Mapping code;
   if (!study->view->find_mapping(study->view, word_in_an_object(study, vtable), &code) ||
      !code.is_executable || word_in_an_object(study, vtable - WORD))
      return NULL;
   const HChar* name = study->owners->variable_at(study->owners, vtable);
   return name && text_starts_with(name, "_ZTV") ? name : NULL;
}

// make_shared puts the object inside a control block, whose own name says little.
static const HChar* name_for_people(Study* study, const HChar* name)
{
   static const HChar* const control_blocks[] = {"_Sp_counted_ptr_inplace<", "__shared_ptr_emplace<"};
   for (UInt i = 0; i < COUNT_OF(control_blocks); i++) {
      const HChar* found = strstr(name, control_blocks[i]);
      if (!found)
         continue;
      HChar* argument = text_copy(found + strlen(control_blocks[i]));
      HChar* end = argument;
      for (Int depth = 0; *end && (depth > 0 || *end != ','); end++)
         depth += (*end == '<') - (*end == '>');
      *end = '\0';
      name =
         label_format(study->symbols->names, "make_shared<%s>", short_name(study->symbols->names, argument));
      host_free(argument);
      return name;
   }
   return short_name(study->symbols->names, name);
}

static void find_shape(Study* study, Class* class)
{
   if (!class->binary || !binary_has_debug_information(study->symbols, class->binary))
      return;
   Answer answer = analyser_ask(study->symbols, "class\t%u\t%s", class->binary->file, class->symbol);
   if (answer_next_row(&answer)) {
      const HChar* handle = answer_text(&answer);
      class->object_start = answer_number(&answer);
      class->shape = shape_of_handle(&study->origins->shapes, handle);
   }
}

static const Class* look_up(Study* study, Addr word)
{
   static const HChar prefix[] = "vtable for ";
   const HChar* symbol = symbol_from_type_information(study, word);
   symbol = symbol ? symbol : symbol_from_file(study, word);
   if (!symbol)
      return NULL;
   const Binary* binary = study->owners->binary_at ? study->owners->binary_at(study->owners, word) : NULL;
   Class** known = (Class**)pair_map_slot(
      &study->origins->class_by_symbol_and_place, (UWord)symbol, identity_with_number(word, (UWord)binary));
   if (!*known) {
      const HChar* name = label_demangle(study->symbols, symbol);
      *known = host_alloc_forever(sizeof(Class));
      **known =
         (Class){name_for_people(study, text_starts_with(name, prefix) ? name + sizeof prefix - 1 : name),
            names_intern(study->symbols->names, symbol + strlen("_ZTV")),
            0 - word_in_an_object(study, word - 2 * WORD), binary};
      find_shape(study, *known);
   }
   return *known;
}

const Class* class_of_word(Study* study, UWord word)
{
   if (word % WORD != 0 || word < study->owners->objects_start || word >= study->owners->objects_end)
      return NULL;
   UWord known = word_map_get(&study->class_by_word, word);
   if (!known && study->owners->is_in_object(study->owners, word)) {
      const Class* class = look_up(study, word);
      known = *word_map_slot(&study->class_by_word, word) = class ? (UWord) class : NOT_A_CLASS;
   }
   return known == NOT_A_CLASS ? NULL : (const Class*)known;
}

const HChar* class_known_by_word(const WordMap* class_by_word, UWord word)
{
   UWord known = word ? word_map_get(class_by_word, word) : 0;
   return known > NOT_A_CLASS ? ((const Class*)known)->name : NULL;
}

Bool class_is_reference_count(const HChar* name)
{
   static const HChar* const marks[] = {"make_shared<", "_Sp_counted_", "__shared_ptr_pointer<"};
   for (UInt i = 0; name && i < COUNT_OF(marks); i++)
      if (strstr(name, marks[i]))
         return True;
   return False;
}
