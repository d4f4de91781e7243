// SPDX-License-Identifier: GPL-2.0-or-later
// Recognises the interior pointers that well-known layouts keep. The first four conditions are memcheck's.

#include "core/leaks/heuristics.h"

#include "core/leaks/control_bytes.h"
#include "core/leaks/links.h"

enum { WORD = sizeof(Addr), VTABLE_SLOTS_TO_CHECK = 21, VTABLE_FUNCTIONS_NEEDED = 2 };

// The old libstdc++ string: length, capacity and a reference count come before the text.
static Bool is_std_string(const InteriorPointer* interior)
{
   const Block* block = interior->block;
   UWord length;
   UWord capacity;
   return interior->offset == 3 * (SizeT)WORD && view_read(interior->view, block->start, &length) &&
      view_read(interior->view, block->start + WORD, &capacity) && capacity < block->size &&
      length <= capacity && view_size_may_be(interior->view, block->size, interior->offset + capacity + 1);
}

// A 64-bit length before the data, as SQLite has.
static Bool is_length_64(const InteriorPointer* interior)
{
   const Block* block = interior->block;
   union {
      ULong value;
      UWord words[sizeof(ULong) / WORD];
   } length;
   if (interior->offset != sizeof length)
      return False;
   for (SizeT i = 0; i < COUNT_OF(length.words); i++)
      if (!view_read(interior->view, block->start + i * WORD, &length.words[i]))
         return False;
   return length.value < block->size &&
      view_size_may_be(interior->view, block->size, interior->offset + length.value);
}

// new T[n] keeps n before the elements if they have a destructor.
static Bool is_new_array(const InteriorPointer* interior)
{
   const Block* block = interior->block;
   UWord count;
   return interior->offset == WORD && view_read(interior->view, block->start, &count) && count > 0 &&
      view_size_may_be(interior->view, block->size, block->size - (block->size - WORD) % count) &&
      (count <= block->size - WORD || block->size == WORD);
}

// A table of virtual functions lies in a file, and has pointers to code.
static Bool looks_like_vtable(const View* view, Addr table)
{
   Mapping data;
   if (table % WORD != 0 || !view->find_mapping(view, table, &data) || !data.is_file || !data.is_readable)
      return False;
   UInt n_functions = 0;
   for (Addr slot = table; slot < table + VTABLE_SLOTS_TO_CHECK * (SizeT)WORD && slot + WORD <= data.last;
        slot += WORD) {
      Addr function;
      Mapping code;
      if (!view_read(view, slot, &function))
         return False;
      if (!function)
         continue;
      if (!view->find_mapping(view, function, &code) || !code.is_file || !code.may_have_run)
         return False;
      if (++n_functions == VTABLE_FUNCTIONS_NEEDED)
         return True;
   }
   return False;
}

// A pointer to the second base class of an object.
static Bool is_multiple_inheritance(const InteriorPointer* interior)
{
   const Block* block = interior->block;
   Block other;
   UWord inner;
   UWord first;
   return view_read(interior->view, block->start + interior->offset, &inner) && inner % WORD == 0 &&
      !view_find(interior->view, inner, &other) && view_read(interior->view, block->start, &first) &&
      looks_like_vtable(interior->view, first) && looks_like_vtable(interior->view, inner);
}

// glibc's table of a thread's variables is an array of pairs of words, and the thread points at the second
// pair. The first pair holds the number of pairs that follow the second, which is at least SURPLUS.
enum { PAIR = 2 * WORD, SURPLUS = 14 };

Bool heuristic_fits_table_of_tls(SizeT size, UWord first_word)
{
   return size % PAIR == 0 && first_word >= SURPLUS && first_word == size / PAIR - 2;
}

static Bool is_table_of_tls(const InteriorPointer* interior)
{
   const Block* block = interior->block;
   UWord count;
   return interior->offset == TLS_TABLE_OFFSET && view_read(interior->view, block->start, &count) &&
      count >= SURPLUS && count < block->size &&
      view_size_may_be(interior->view, block->size, (count + 2) * PAIR);
}

// Blocks are aligned, so a program can keep flags in a pointer's three or four low bits. An even offset of 8
// or more is more likely the address of a member, and does not count.
static Bool is_tagged(const InteriorPointer* interior)
{
   return interior->offset < 8 || (interior->offset < 16 && interior->offset % 2 == 1);
}

// A stack that grows down may be known by its end alone, as jq's is. The next word then is the negative
// offset of its start, give or take a header. A cursor that has run to a buffer's end has no such neighbour.
static Bool is_end_pointer(const InteriorPointer* interior)
{
   enum { MAX_HEADER = 16 };
   UWord next;
   if (interior->offset != interior->block->size || !interior->source ||
      !view_read(interior->view, interior->source + WORD, &next))
      return False;
   Long distance = -(Long)(Int)next;
   return distance > MAX_HEADER && interior->block->size - (ULong)distance <= MAX_HEADER;
}

static const struct {
   const HChar* name;
   Bool (*explains)(const InteriorPointer* interior); // NULL for the rules that add roots
} heuristic_table[N_HEURISTICS] = {
   [HEURISTIC_STD_STRING] = {"stdstring", is_std_string},
   [HEURISTIC_LENGTH_64] = {"length64", is_length_64},
   [HEURISTIC_NEW_ARRAY] = {"newarray", is_new_array},
   [HEURISTIC_MULTIPLE_INHERITANCE] = {"multipleinheritance", is_multiple_inheritance},
   [HEURISTIC_TLS] = {"tls", is_table_of_tls},
   [HEURISTIC_CONTROL_BYTES] = {"controlbytes", control_bytes_explain},
   [HEURISTIC_TAGGED] = {"tagged", is_tagged},
   [HEURISTIC_INTRUSIVE] = {"intrusive", links_explain},
   [HEURISTIC_END_POINTER] = {"endpointer", is_end_pointer},
   [HEURISTIC_KERNEL] = {"kernel"},
   [HEURISTIC_FORKED] = {"forked"},
};

Heuristic heuristic_for(const View* view, const Block* block, UWord pointer, Addr source, UInt heuristics)
{
   InteriorPointer interior = {view, block, (pointer & view_address_bits(view)) - block->start, source};
   if (interior.offset == 0)
      return SET_HAS(heuristics, HEURISTIC_TAGGED) ? HEURISTIC_TAGGED : HEURISTIC_NONE;
   for (Heuristic heuristic = HEURISTIC_NONE + 1; heuristic < N_HEURISTICS; heuristic++)
      if (SET_HAS(heuristics, heuristic) && heuristic_table[heuristic].explains &&
         heuristic_table[heuristic].explains(&interior))
         return heuristic;
   return HEURISTIC_NONE;
}

const HChar* heuristic_name(Heuristic heuristic)
{
   return heuristic_table[heuristic].name;
}
