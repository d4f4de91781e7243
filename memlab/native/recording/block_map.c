// SPDX-License-Identifier: GPL-2.0-or-later
// The slower paths of the map of blocks, and its listing.

#include "native/recording/block_map.h"

enum {
   STRETCH_BYTES = 1 << STRETCH_BITS,
   SUPPLY_WORDS = 1024,
   CELLS_BEFORE_LEAF = 9,
   // A stretch that follows one with this many blocks in its leaf starts with a leaf.
   CROWDED_BLOCKS = 8,
   // This many leaves are given at once. They cost 1 MB, and make a small heap as fast as a crowded one.
   EAGER_LEAVES = 8000,
   N_HUGE_SIZES = 4096,
};

// A cell's size from this value on is an index into `huge_sizes`.
#define FIRST_HUGE_SIZE 0x80000000U

typedef struct {
   Handle next;
   UInt key; // the site plus 1, above the block's offset in the stretch; or 0 if the cell is free
   UInt size;
} Cell;

BlockMap block_map;

static struct {
   UInt n_words; // given to supplies so far
   Int eager_leaves;
   SizeT huge_sizes[N_HUGE_SIZES];
} nodes;

void block_map_start(void)
{
   // The handle 0 ends a chain, so the first supply is never used.
   nodes.n_words = SUPPLY_WORDS;
   nodes.eager_leaves = recorder.sample_bytes ? 0 : EAGER_LEAVES;
}

void block_map_forget(void)
{
   block_map = (BlockMap){block_map.least_reach};
   memset(&nodes, 0, sizeof nodes);
}

static NEVER_INLINE Handle* add_directory(Addr start)
{
   recording_lock();
   Directory* directory = block_map_chain(start) ? NULL : private_take(sizeof(Directory));
   if (directory) {
      Directory** bucket = &block_map.buckets[(start >> DIRECTORY_BITS) % N_DIRECTORY_BUCKETS];
      directory->number = start >> DIRECTORY_BITS;
      directory->same_bucket = *bucket;
      __atomic_store_n(bucket, directory, __ATOMIC_RELEASE);
   }
   recording_unlock();
   return block_map_chain(start);
}

static NEVER_INLINE Bool refill(NodeSupply* supply)
{
   recording_lock();
   UInt number = nodes.n_words >> CHUNK_WORD_BITS;
   if (number < COUNT_OF(block_map.chunks) && !block_map.chunks[number])
      block_map.chunks[number] = private_take(sizeof(UInt) << CHUNK_WORD_BITS);
   Bool has_room = number < COUNT_OF(block_map.chunks) && block_map.chunks[number];
   if (has_room) {
      *supply = (NodeSupply){nodes.n_words, nodes.n_words + SUPPLY_WORDS};
      nodes.n_words += SUPPLY_WORDS;
   }
   recording_unlock();
   return has_room;
}

// Gives 0 if there is no memory.
static Handle new_node(NodeSupply* supply, UInt n_words)
{
   if (supply->end - supply->next < n_words && !refill(supply))
      return 0;
   supply->next += n_words;
   return (supply->next - n_words) << 2;
}

static void link_node(Handle* link, Handle node)
{
   Handle* next = node_at(node);
   *next = __atomic_load_n(link, __ATOMIC_RELAXED);
   while (!__atomic_compare_exchange_n(link, next, node, False, __ATOMIC_ACQ_REL, __ATOMIC_RELAXED))
      continue;
}

ALWAYS_INLINE Handle next_of(Handle node)
{
   return __atomic_load_n(node_at(node), __ATOMIC_ACQUIRE);
}

static UInt packed_size(SizeT size)
{
   if (LIKELY(size < FIRST_HUGE_SIZE))
      return size;
   for (UInt i = 0; i < N_HUGE_SIZES; i++) {
      SizeT none = 0;
      if (__atomic_compare_exchange_n(
             &nodes.huge_sizes[i], &none, size, False, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
         return FIRST_HUGE_SIZE + i;
   }
   return FIRST_HUGE_SIZE - 1;
}

static SizeT size_in(const Cell* cell)
{
   return LIKELY(cell->size < FIRST_HUGE_SIZE) ? cell->size : nodes.huge_sizes[cell->size - FIRST_HUGE_SIZE];
}

ALWAYS_INLINE Bool key_is_of(UInt key, Addr start)
{
   return key != 0 && (key ^ start) % STRETCH_BYTES == 0;
}

ALWAYS_INLINE MappedBlock empty_cell(Cell* cell)
{
   MappedBlock block = {cell->key >> STRETCH_BITS, size_in(cell)};
   if (UNLIKELY(cell->size >= FIRST_HUGE_SIZE))
      __atomic_store_n(&nodes.huge_sizes[cell->size - FIRST_HUGE_SIZE], 0, __ATOMIC_RELAXED);
   __atomic_store_n(&cell->key, 0, __ATOMIC_RELEASE);
   return block;
}

MappedBlock block_map_take_from(Handle first, Addr start)
{
   for (Handle node = first; node; node = next_of(node)) {
      if (is_leaf(node)) {
         UInt* word = leaf_word(node, start);
         UInt entry = *word;
         if (leaf_entry_is_of(entry, start)) {
            *word = 0;
            return block_of_leaf_entry(entry);
         }
      } else if (key_is_of(__atomic_load_n(&((Cell*)node_at(node))->key, __ATOMIC_RELAXED), start)) {
         return empty_cell((Cell*)node_at(node));
      }
   }
   return (MappedBlock){0};
}

static Bool follows_crowded_stretch(Addr start, UInt enough)
{
   const Handle* chain = block_map_chain(start - STRETCH_BYTES);
   Handle first = chain ? __atomic_load_n(chain, __ATOMIC_ACQUIRE) : 0;
   if (!is_leaf(first))
      return False;
   const UInt* words = node_at(first) + 1;
   UInt n_blocks = 0;
   for (UInt i = 0; i < 1U << (STRETCH_BITS - leaf_shift(first)) && n_blocks < enough; i++)
      n_blocks += words[i] != 0;
   return n_blocks == enough;
}

static Bool take_eager_leaf(void)
{
   return __atomic_load_n(&nodes.eager_leaves, __ATOMIC_RELAXED) > 0 &&
      __atomic_fetch_sub(&nodes.eager_leaves, 1, __ATOMIC_RELAXED) > 0;
}

// The widest spacing that suits the block, as a shift; or 0.
static UInt best_leaf_shift(Addr start, SizeT size)
{
   for (UInt shift = 5; shift >= 3; shift--)
      if (leaf_suits(shift, start & -(Addr)(1U << shift), size) && leaf_suits(shift, start, size))
         return shift;
   return 0;
}

static Bool add_node(NodeSupply* supply, Handle* chain, UInt n_cells, Addr start, SizeT size, UInt site)
{
   UInt shift = best_leaf_shift(start, size);
   // A leaf that is twice as fine is twice as big.
   if (shift &&
      (n_cells >= (UInt)CELLS_BEFORE_LEAF << (5 - shift) || take_eager_leaf() ||
         (n_cells == 0 && size * CROWDED_BLOCKS <= STRETCH_BYTES &&
            follows_crowded_stretch(start, CROWDED_BLOCKS << (5 - shift))))) {
      Handle leaf = new_node(supply, 1 + (STRETCH_BYTES >> shift));
      if (!leaf)
         return False;
      leaf += 6 - shift;
      *leaf_word(leaf, start) = leaf_entry(start, size, site);
      link_node(chain, leaf);
      return True;
   }
   Handle cell = new_node(supply, sizeof(Cell) / sizeof(UInt));
   if (!cell)
      return False;
   *(Cell*)node_at(cell) = (Cell){0, (site + 1) << STRETCH_BITS | start % STRETCH_BYTES, packed_size(size)};
   // A leaf stays in front, where the quick paths look.
   Handle first = __atomic_load_n(chain, __ATOMIC_ACQUIRE);
   link_node(is_leaf(first) ? node_at(first) : chain, cell);
   return True;
}

// Glibc 2.32 and later say whether the process has ever had a second thread.
extern const char __libc_single_threaded __attribute__((weak)); // NOLINT(bugprone-reserved-identifier)

ALWAYS_INLINE Bool claim_cell(Cell* cell, UInt key)
{
   UInt none = 0;
   if (!&__libc_single_threaded || !__libc_single_threaded)
      return __atomic_compare_exchange_n(&cell->key, &none, key, False, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
   cell->key = key;
   return True;
}

Bool block_map_add(NodeSupply* supply, Addr start, SizeT size, UInt site, MappedBlock* displaced)
{
   Handle* chain = block_map_chain(start);
   if (UNLIKELY(!chain) && !(chain = add_directory(start)))
      return False;
   UInt n_cells = 0;
   for (Handle node = __atomic_load_n(chain, __ATOMIC_ACQUIRE); node; node = next_of(node)) {
      if (is_leaf(node)) {
         if (!leaf_suits(leaf_shift(node), start, size))
            continue;
         UInt* word = leaf_word(node, start);
         *displaced = block_of_leaf_entry(*word);
         *word = leaf_entry(start, size, site);
         return True;
      }
      Cell* cell = (Cell*)node_at(node);
      UInt key = __atomic_load_n(&cell->key, __ATOMIC_RELAXED);
      if (UNLIKELY(key_is_of(key, start))) {
         *displaced = empty_cell(cell);
         key = 0;
      }
      if (key == 0 && claim_cell(cell, (site + 1) << STRETCH_BITS | start % STRETCH_BYTES)) {
         cell->size = packed_size(size);
         return True;
      }
      n_cells++;
   }
   return add_node(supply, chain, n_cells, start, size, site);
}

typedef struct {
   LiveBlock items[STRETCH_BYTES];
   UInt count;
} Stretch;

static void put_in_order(Stretch* stretch, Addr start, MappedBlock block)
{
   if (stretch->count == COUNT_OF(stretch->items))
      return;
   UInt at = stretch->count++;
   for (; at > 0 && stretch->items[at - 1].start > start; at--)
      stretch->items[at] = stretch->items[at - 1];
   stretch->items[at] = (LiveBlock){start, block.size, block.site_plus_1 - 1};
}

static void read_stretch(Handle first, Addr base, Stretch* stretch)
{
   stretch->count = 0;
   for (Handle node = first; node; node = next_of(node)) {
      if (!is_leaf(node)) {
         Cell cell = *(Cell*)node_at(node);
         if (cell.key)
            put_in_order(stretch, base + cell.key % STRETCH_BYTES,
               (MappedBlock){cell.key >> STRETCH_BITS, size_in(&cell)});
         continue;
      }
      for (Addr at = base; at - base < STRETCH_BYTES; at += (Addr)1 << leaf_shift(node)) {
         UInt entry = *leaf_word(node, at);
         if (entry)
            put_in_order(stretch, at | (entry >> (LEAF_SIZE_BITS - 3) & 24), block_of_leaf_entry(entry));
      }
   }
}

static Int compare_directories(const void* a, const void* b)
{
   return COMPARE((*(Directory* const*)a)->number, (*(Directory* const*)b)->number);
}

void block_map_visit(void (*visit)(LiveBlock block, void* context), void* context)
{
   VECTOR(Directory*) directories = {0};
   for (UInt i = 0; i < N_DIRECTORY_BUCKETS; i++)
      for (Directory* directory = block_map.buckets[i]; directory; directory = directory->same_bucket)
         vector_push(&directories, directory);
   vector_sort(&directories, compare_directories);
   Stretch* stretch = host_alloc(sizeof *stretch);
   vector_for_each (directory, &directories) {
      for (Addr i = 0; i < COUNT_OF((*directory)->first); i++) {
         read_stretch(
            (*directory)->first[i], (*directory)->number << DIRECTORY_BITS | i << STRETCH_BITS, stretch);
         for (UInt k = 0; k < stretch->count; k++)
            visit(stretch->items[k], context);
      }
   }
   host_free(stretch);
   vector_free(&directories);
}
