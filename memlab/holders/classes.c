// SPDX-License-Identifier: GPL-2.0-or-later
// Tells an object's C++ class from its first word.

#include "holders/classes.h"

#include "holders/data_symbols.h"
#include "holders/labels.h"
#include "platform/system.h"
#include "support/names.h"
#include "support/word_map.h"

#include "pub_tool_aspacehl.h"
#include "pub_tool_aspacemgr.h"

enum { WORD = sizeof(Addr), NOT_A_CLASS = 1, MAX_MANGLED = 400 };

static WordMap class_by_word;
static Addr lowest_file, highest_file;

void classes_prepare(void)
{
   word_map_free(&class_by_word);
   Int n_segments;
   Addr* starts = VG_(get_segment_starts)(SkFileC, &n_segments);
   lowest_file = n_segments ? starts[0] : 1;
   highest_file = n_segments ? VG_(am_find_nsegment)(starts[n_segments - 1])->end : 0;
   VG_(free)(starts);
}

static Bool is_in_a_file(Addr address)
{
   const NSegment* segment = VG_(am_find_nsegment)(address);
   return segment && segment->kind == SkFileC && segment->hasR;
}

static Addr word_in_a_file(Addr address)
{
   return address && address % WORD == 0 && is_in_a_file(address) && system_is_readable(address, WORD)
      ? *(const Addr*)address
      : 0;
}

static const HChar* text_at(Addr address)
{
   HChar text[MAX_MANGLED];
   for (UInt i = 0; address && i < MAX_MANGLED && system_is_readable(address + i, 1); i++) {
      text[i] = ((const HChar*)address)[i];
      if (!text[i])
         return name_intern(text);
   }
   return NULL;
}

// The word before a table's functions points at the class's type information, which has its mangled name.
static const HChar* type_name_for(Addr vtable)
{
   Addr type = word_in_a_file(vtable - WORD);
   return type ? text_at(word_in_a_file(type + WORD)) : NULL;
}

// This works in a stripped program too.
static const HChar* symbol_from_type_information(Addr vtable)
{
   // Type information is itself an object, of one of the runtime's classes.
   const HChar* runtime_class = type_name_for(word_in_a_file(word_in_a_file(vtable - WORD)));
   const HChar* name =
      runtime_class && VG_(strstr)(runtime_class, "__cxxabiv1") ? type_name_for(vtable) : NULL;
   return name ? label_format("_ZTV%s", name + (name[0] == '*')) : NULL; // a star marks internal linkage
}

// For code built with -fno-rtti.
static const HChar* symbol_from_file(Addr vtable)
{
   const NSegment* code = VG_(am_find_nsegment)(word_in_a_file(vtable));
   const DebugInfo* object =
      code && code->hasX && !word_in_a_file(vtable - WORD) ? data_symbols_object_at(vtable) : NULL;
   Addr start;
   const HChar* name = object ? data_symbols_find(object, vtable, &start) : NULL;
   return name && VG_STREQN(4, name, "_ZTV") ? name : NULL;
}

// make_shared puts the object inside a control block, whose own name says little.
static const HChar* name_for_people(const HChar* name)
{
   static const HChar* const control_blocks[] = {"_Sp_counted_ptr_inplace<", "__shared_ptr_emplace<"};
   for (UInt i = 0; i < COUNT_OF(control_blocks); i++) {
      const HChar* found = VG_(strstr)(name, control_blocks[i]);
      if (!found)
         continue;
      HChar* argument = VG_(strdup)("memlab.holders", found + VG_(strlen)(control_blocks[i]));
      HChar* end = argument;
      for (Int depth = 0; *end && (depth > 0 || *end != ','); end++)
         depth += (*end == '<') - (*end == '>');
      *end = '\0';
      name = label_format("make_shared<%s>", label_shorten(argument));
      VG_(free)(argument);
      return name;
   }
   return label_shorten(name);
}

static const HChar* look_up(Addr word)
{
   static const HChar prefix[] = "vtable for ";
   const HChar* symbol = symbol_from_type_information(word);
   symbol = symbol ? symbol : symbol_from_file(word);
   if (!symbol)
      return NULL;
   const HChar* name = label_demangle(symbol);
   return name_for_people(
      VG_(strncmp)(name, prefix, sizeof prefix - 1) == 0 ? name + sizeof prefix - 1 : name);
}

const HChar* class_of_first_word(UWord word)
{
   if (word % WORD != 0 || word < lowest_file || word > highest_file)
      return NULL;
   UWord known = word_map_get(&class_by_word, word);
   if (!known && is_in_a_file(word)) {
      const HChar* name = look_up(word);
      known = *word_map_slot(&class_by_word, word) = name ? (UWord)name : NOT_A_CLASS;
   }
   return known == NOT_A_CLASS ? NULL : (const HChar*)known;
}
