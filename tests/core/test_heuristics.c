// SPDX-License-Identifier: GPL-2.0-or-later
// Each heuristic makes its own layout reachable, and only while it is on and the layout is whole.

#include "check.h"
#include "made_up_process.h"

// Each fills a block of SIZE bytes, and gives the pointer by which a program would know it.
enum { SIZE = 256 };

typedef UWord (*Layout)(MadeUpProcess* process, Addr block);

static UWord old_string(MadeUpProcess* process, Addr block)
{
   process_store_bytes(process, block, (UWord[]){5, SIZE - 3 * WORD - 1}, 2 * WORD);
   return block + 3 * WORD;
}

static UWord length_first(MadeUpProcess* process, Addr block)
{
   process_store_bytes(process, block, &(ULong){SIZE - sizeof(ULong)}, sizeof(ULong));
   return block + sizeof(ULong);
}

static UWord counted_array(MadeUpProcess* process, Addr block)
{
   process_store(process, block, SIZE / WORD - 1);
   return block + WORD;
}

static UWord second_base(MadeUpProcess* process, Addr block)
{
   process_store(process, block, process_vtable(process, "4Both"));
   process_store(process, block + 4 * WORD, process_vtable(process, "4Both"));
   return block + 4 * WORD;
}

static UWord table_of_tls(MadeUpProcess* process, Addr block)
{
   process_store(process, block, SIZE / (2 * WORD) - 2);
   return block + 2 * WORD;
}

// Seven slots after a header of 16 bytes, then the end mark, and then copies of their control bytes.
static UWord abseil_table(MadeUpProcess* process, Addr block)
{
   process_store_bytes(process, block + 16, "\1\2\x80\4\x80\x80\7\xFF\1\2\x80\4\x80\x80\7", 15);
   return block + 16;
}

// Sixteen control bytes and their copies end the block.
static UWord rust_table(MadeUpProcess* process, Addr block)
{
   for (Addr at = block + SIZE - 32; at < block + SIZE; at += 4)
      process_store_bytes(process, at, "\1\xFF\xFF\x80", 4);
   return block + SIZE - 32;
}

static UWord link_to_neighbour(MadeUpProcess* process, Addr block)
{
   process_store(process, block + 5 * WORD, process_malloc(process, SIZE, 1) + 5 * WORD);
   return block + 5 * WORD;
}

static UWord low_tag(MadeUpProcess* process, Addr block)
{
   return block + 3;
}

static void check_layout(Heuristic heuristic, Layout layout)
{
   MadeUpProcess* process = process_new();
   Addr root = process_map(process, AREA_GLOBAL, WORD, "root");
   Addr block = process_malloc(process, SIZE, 1);
   process_store(process, root, layout(process, block));

   process_search(process, 0);
   CHECK(process_verdict(process, block) == LEAK_POSSIBLE);
   process_search(process, SET_OF(heuristic));
   CHECK(process_verdict(process, block) == LEAK_REACHABLE);
   CHECK(leak_search_heuristic(&process->search, process_id_of(process, block)) == heuristic);

   process_store_bytes(process, block, (UChar[SIZE]){0}, SIZE);
   process_search(process, SET_OF(heuristic));
   CHECK(process_verdict(process, block) == (layout == low_tag ? LEAK_REACHABLE : LEAK_POSSIBLE));

   // A pointer to the start needs no heuristic, even if it is found later.
   process_store(process, root, layout(process, block));
   process->in_register = block;
   process_search(process, SET_OF(heuristic));
   CHECK(leak_search_heuristic(&process->search, process_id_of(process, block)) == HEURISTIC_NONE);
   process_delete(process);
}

static void check_high_tag(Addr lowest, Addr tag)
{
   MadeUpProcess* process = process_new();
   process->view.lowest = lowest;
   Addr block = process_malloc(process, SIZE, 1);
   process->in_register = block | tag;
   process_search(process, 0);
   CHECK(process_verdict(process, block) == LEAK_DEFINITE);
   process_search(process, SET_OF(HEURISTIC_TAGGED));
   CHECK(process_verdict(process, block) == LEAK_REACHABLE);
   process_delete(process);
}

// The heuristics read around a pointer, and must stay within what the view gives them.
static void check_noise(ULong seed)
{
   MadeUpProcess* process = process_new();
   SizeT size = 1 + random_below(&seed, 100);
   Addr block = process_malloc(process, size, 1);
   for (SizeT at = 0; at + WORD <= size; at += WORD) {
      UWord words[] = {0, ~0UL, random_below(&seed, 100), block + random_below(&seed, 120)};
      process_store(process, block + at, words[random_below(&seed, COUNT_OF(words))]);
   }
   process->in_register = block + random_below(&seed, size);
   process_search(process, ~0U);
   CHECK(process_verdict(process, block) <= LEAK_POSSIBLE);
   process_delete(process);
}

int main(void)
{
   check_layout(HEURISTIC_STD_STRING, old_string);
   check_layout(HEURISTIC_LENGTH_64, length_first);
   check_layout(HEURISTIC_NEW_ARRAY, counted_array);
   check_layout(HEURISTIC_MULTIPLE_INHERITANCE, second_base);
   check_layout(HEURISTIC_TLS, table_of_tls);
   check_layout(HEURISTIC_CONTROL_BYTES, abseil_table);
   check_layout(HEURISTIC_CONTROL_BYTES, rust_table);
   check_layout(HEURISTIC_INTRUSIVE, link_to_neighbour);
   check_layout(HEURISTIC_TAGGED, low_tag);
   check_high_tag(0x555500000000, ~ADDRESS_BITS);
   check_high_tag(0xaaaa00000000, ~ARM64_ADDRESS_BITS); // where an arm64 kernel puts the heap
   for (ULong seed = 0; seed < 3000; seed++)
      check_noise(seed);
}
