// SPDX-License-Identifier: GPL-2.0-or-later
// Tells an object's C++ class from its first word.

#include "core/holders/classes.h"

#include "core/holders/labels.h"
#include "core/support/names.h"
#include "core/support/word_map.h"
#include "holders/data_symbols.h"
#include "platform/range_map.h"
#include "scanning/scanning.h"

#include "pub_tool_aspacehl.h"
#include "pub_tool_aspacemgr.h"

enum { WORD = sizeof(Addr), NOT_A_CLASS = 1, MAX_MANGLED = 400 };

static WordMap class_by_word;
// The segments of the program and its libraries. Any other mapped file may be a device, or huge.
static RangeMap object_memory;
static Addr lowest_object, objects_end;

void classes_prepare(void)
{
   word_map_free(&class_by_word);
   range_map_free(&object_memory);
   Int n_segments;
   Addr* starts = VG_(get_segment_starts)(SkFileC, &n_segments);
   for (Int i = 0; i < n_segments; i++) {
      if (data_symbols_object_at(starts[i])) {
         lowest_object = object_memory.count ? lowest_object : starts[i];
         objects_end = VG_(am_find_nsegment)(starts[i])->end + 1;
         range_map_add(&object_memory, starts[i], objects_end);
      }
   }
   VG_(free)(starts);
}

static Bool is_in_an_object(Addr address)
{
   return range_map_find(&object_memory, address) && scan_can_read(VG_ROUNDDN(address, WORD));
}

static Addr word_in_an_object(Addr address)
{
   return address && address % WORD == 0 && is_in_an_object(address) ? *(const Addr*)address : 0;
}

static const HChar* text_at(Addr address)
{
   HChar text[MAX_MANGLED];
   for (UInt i = 0; address && i < MAX_MANGLED && is_in_an_object(address + i); i++) {
      text[i] = ((const HChar*)address)[i];
      if (!text[i])
         return name_intern(text);
   }
   return NULL;
}

// The word before a table's functions points at the class's type information, which has its mangled name.
static const HChar* type_name_for(Addr vtable)
{
   Addr type = word_in_an_object(vtable - WORD);
   return type ? text_at(word_in_an_object(type + WORD)) : NULL;
}

// This works in a stripped program too.
static const HChar* symbol_from_type_information(Addr vtable)
{
   // Type information is itself an object, of one of the runtime's classes.
   const HChar* runtime_class = type_name_for(word_in_an_object(word_in_an_object(vtable - WORD)));
   const HChar* name =
      runtime_class && VG_(strstr)(runtime_class, "__cxxabiv1") ? type_name_for(vtable) : NULL;
   return name ? label_format("_ZTV%s", name + (name[0] == '*')) : NULL; // a star marks internal linkage
}

// For code built with -fno-rtti.
static const HChar* symbol_from_file(Addr vtable)
{
   const NSegment* code = VG_(am_find_nsegment)(word_in_an_object(vtable));
   const DebugInfo* object =
      code && code->hasX && !word_in_an_object(vtable - WORD) ? data_symbols_object_at(vtable) : NULL;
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
   if (word % WORD != 0 || word < lowest_object || word >= objects_end)
      return NULL;
   UWord known = word_map_get(&class_by_word, word);
   if (!known && range_map_find(&object_memory, word)) {
      const HChar* name = look_up(word);
      known = *word_map_slot(&class_by_word, word) = name ? (UWord)name : NOT_A_CLASS;
   }
   return known == NOT_A_CLASS ? NULL : (const HChar*)known;
}

Bool class_is_reference_count(const HChar* name)
{
   static const HChar* const marks[] = {"make_shared<", "_Sp_counted_", "__shared_ptr_pointer<"};
   for (UInt i = 0; name && i < COUNT_OF(marks); i++)
      if (VG_(strstr)(name, marks[i]))
         return True;
   return False;
}
