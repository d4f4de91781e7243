// SPDX-License-Identifier: GPL-2.0-or-later
// Withdraws the blocks that wait in jemalloc's thread caches, and the blocks that hold those caches.
//
// A cache has a bin for each size class, and each bin has a stack of pointers. The stacks lie one after the
// other in a block, and that order is what gives a cache away. The arenas' lists of caches would not do: they
// depend on a build option, and a fork empties them though the cached blocks stay.

#include "image/walkers/jemalloc.h"

// Up to 5.2. The cached pointers lie below `stack_end`.
typedef struct {
   Int low_water, count;
   ULong n_requests;
   Addr stack_end;
} CountedBin;

// Since 5.3. The cached pointers lie from `head` up to the end. Three addresses are cut to their low bits.
typedef struct {
   Addr head;
   ULong n_requests;
   UShort low_water, start, end;
} SlidingBin;

typedef struct {
   Range stack;  // the room for pointers
   Range cached; // the part that is in use
} Bin;

enum {
   BIN_SIZE = sizeof(CountedBin),
   MAX_STACK_BYTES = 1 << 16,
   MAX_CACHE_BYTES = 1 << 14,
   // A cache that the program has made shares a block with its stacks.
   SMALLEST_CACHE_BLOCK = 4096,
   // Up to 5.2, the offset of a cache's small bins. Its arena, an int and a byte for each of those bins come
   // before the large bins.
   COUNTED_BINS = 16,
   // Since 5.3, a pointer before the bins leads to the rest of the cache. This is the offset of its arena.
   SLIDING_ARENA = 40,
};

#define SLIDING_STACKS_MARK ((UWord)0x7a7a7a7a7a7a7a7aULL)

// `previous_end` is where the stack before it ends, or 0 for the first. False unless it follows that one.
static Bool read_bin(Jemalloc* jemalloc, Addr address, Addr previous_end, Bin* bin)
{
   if (jemalloc->version->has_sliding_caches) {
      SlidingBin found;
      if (!image_read(jemalloc->survey->image, address, &found, sizeof found))
         return False;
      // The bins of sizes that are not cached have no room.
      if (found.start == found.end && (UShort)found.head == found.end && found.head) {
         *bin = (Bin){{previous_end, previous_end}, {previous_end, previous_end}};
         return True;
      }
      Addr end = found.head + (UShort)(found.end - found.head);
      *bin = (Bin){
         {previous_end ? previous_end : end - (UShort)(found.end - found.start), end}, {found.head, end}};
   } else {
      CountedBin found;
      if (!image_read(jemalloc->survey->image, address, &found, sizeof found))
         return False;
      // The count is -1 from a pop that has failed until the bin is filled.
      Addr first = found.stack_end - (Addr)(found.count == -1 ? 0 : found.count) * WORD;
      *bin = (Bin){{previous_end ? previous_end : first, found.stack_end}, {first, found.stack_end}};
   }
   Range stack = bin->stack;
   return (stack.end | bin->cached.start) % WORD == 0 && stack.end - stack.start < MAX_STACK_BYTES &&
      stack.start <= bin->cached.start && bin->cached.start <= stack.end && stack.end > previous_end;
}

static Addr arena_field(Jemalloc* jemalloc, Addr bins)
{
   if (jemalloc->version->has_sliding_caches)
      return word_at(jemalloc->reader, bins - WORD) + SLIDING_ARENA;
   return bins + jemalloc->n_small_sizes * BIN_SIZE + jemalloc->version->cache_arena_offset;
}

// A cache that has been destroyed keeps its bins, but has no arena.
static Bool has_arena(Jemalloc* jemalloc, Addr bins)
{
   Addr arena = word_at(jemalloc->reader, arena_field(jemalloc, bins));
   return arena % 64 == 0 && reader_region(jemalloc->reader, arena);
}

static LiveBlock* block_around(Survey* survey, Addr address)
{
   SizeT place = survey_find(survey, address + 1);
   LiveBlock* block = place > survey->first_block ? &survey->walk->live.blocks.items[place - 1] : NULL;
   return block && address - block->start < block->size ? block : NULL;
}

static Bool are_bins(Jemalloc* jemalloc, Addr bins)
{
   Bin bin = {0};
   for (UInt i = 0; i < jemalloc->n_small_sizes; i++)
      if (!read_bin(jemalloc, bins + i * BIN_SIZE, bin.stack.end, &bin))
         return False;
   return has_arena(jemalloc, bins) && is_all_anonymous(jemalloc->survey->image, bin.stack.end - WORD, WORD);
}

// To fill or to flush a bin, a thread changes the slabs first and the bin last. Meanwhile any pointer in the
// stack may be free, or may have been given to another thread.
static void withdraw_bin(Jemalloc* jemalloc, Addr address, const Bin* bin, SizeT size, Bool is_in_use)
{
   Survey* survey = jemalloc->survey;
   Bool is_changing = held_word_in(&jemalloc->held, (Range){address, address + BIN_SIZE}) ||
      held_word_in(&jemalloc->held, (Range){bin->stack.start, bin->stack.end});
   Range slots = is_changing ? bin->stack : bin->cached;
   // Up to 5.2, even a single push or pop changes the count first, and the thread need not point at the bin.
   Range edge = {0};
   if (is_in_use && !jemalloc->version->has_sliding_caches) {
      edge = (Range){MAX_OF(bin->cached.start - WORD, bin->stack.start), bin->cached.start + WORD};
      slots.start = MIN_OF(slots.start, edge.start);
   }
   for (Addr slot = slots.start; slot < slots.end; slot += WORD) {
      LiveBlock* block = survey_block_at(survey, word_at(jemalloc->reader, slot));
      if (!is_live(block) || block->size != size)
         continue;
      if (is_changing || range_has(edge, slot)) {
         survey_doubt(survey, block, UNREAD_CHANGING);
      } else {
         survey_add_free(survey, block->site, (Range){block->start, block->start + size});
         block->site = WITHDRAWN;
      }
   }
}

static void withdraw_cache(Jemalloc* jemalloc, Addr bins, Bool is_in_use)
{
   Bool is_counted = !jemalloc->version->has_sliding_caches;
   Addr address = bins;
   Bin bin = {0};
   for (UInt i = 0; i < jemalloc->n_sizes; i++, address += BIN_SIZE) {
      if (is_counted && i == jemalloc->n_small_sizes)
         address = WORD_ABOVE(arena_field(jemalloc, bins) + WORD + sizeof(Int) + jemalloc->n_small_sizes);
      Bool is_first = !bin.stack.end;
      if (!read_bin(jemalloc, address, bin.stack.end, &bin))
         break;
      LiveBlock* stacks = is_first ? block_around(jemalloc->survey, bin.stack.end - WORD) : NULL;
      if (stacks)
         stacks->site = WITHDRAWN;
      // A counted bin does not say where its stack starts.
      if (stacks && is_counted && bin.stack.end - stacks->start < MAX_STACK_BYTES)
         bin.stack.start = MIN_OF(stacks->start, bin.stack.start);
      withdraw_bin(jemalloc, address, &bin, jemalloc->sizes[i], is_in_use);
   }
}

// Up to 5.2, a thread also has a block with an entry for each arena. The pointer to it is the last one
// before the cache, and follows one to the thread's arena.
static void withdraw_clocks(Jemalloc* jemalloc, Addr bins)
{
   Addr field = bins - COUNTED_BINS -
      (jemalloc->version->has_bin_shards ? WORD_ABOVE(jemalloc->n_small_sizes) : 0) - WORD;
   Addr arena = word_at(jemalloc->reader, arena_field(jemalloc, bins));
   LiveBlock* clocks = survey_block_at(jemalloc->survey, word_at(jemalloc->reader, field));
   if (clocks && word_at(jemalloc->reader, field - WORD) == arena)
      clocks->site = WITHDRAWN;
}

// A quick test of a word, which gives the address at which bins would then start, or 0.
static Addr bins_hinted_by(Jemalloc* jemalloc, Addr at, UWord word)
{
   // The rest of the cache is close by.
   if (jemalloc->version->has_sliding_caches)
      return word + MAX_CACHE_BYTES - at < 2 * MAX_CACHE_BYTES ? at + WORD : 0;
   // The stacks of the first two bins are close to each other.
   Bool is_likely = word >= MAX_STACK_BYTES && word % WORD == 0 &&
      word_at(jemalloc->reader, at + BIN_SIZE) - word < MAX_STACK_BYTES;
   return is_likely ? at - offsetof(CountedBin, stack_end) : 0;
}

// `is_in_use` says that these are the variables of a thread that is running jemalloc's code.
static void search(Jemalloc* jemalloc, Range range, Bool is_in_use)
{
   for (Span span; next_span(jemalloc->survey->image, &range, &span);) {
      for (Addr at = span.start; at < span.end; at += WORD) {
         Addr bins = bins_hinted_by(jemalloc, at, word_of(span.bytes + (at - span.start)));
         if (!bins || !are_bins(jemalloc, bins))
            continue;
         withdraw_cache(jemalloc, bins, is_in_use);
         if (!jemalloc->version->has_sliding_caches)
            withdraw_clocks(jemalloc, bins);
      }
   }
}

// Threads that a fork has left behind are not in the image, but their variables are still on their stacks.
static void search_other_memory(Jemalloc* jemalloc)
{
   Survey* survey = jemalloc->survey;
   Ranges other = {0};
   vector_for_each (region, &survey->image->regions)
      if (is_anonymous(region) && region->is_writable)
         vector_push(&other, (Range){region->start, region->end});
   ranges_subtract(&other, &survey->walk->live.allocator_memory);
   vector_for_each (range, &other)
      search(jemalloc, *range, False);
   vector_free(&other);
}

static void search_blocks(Jemalloc* jemalloc)
{
   Survey* survey = jemalloc->survey;
   for (SizeT i = survey->first_block; i < survey->walk->live.blocks.count; i++) {
      const LiveBlock* block = &survey->walk->live.blocks.items[i];
      if (block->size < SMALLEST_CACHE_BLOCK || !is_live(block))
         continue;
      if (!jemalloc->version->has_sliding_caches)
         search(
            jemalloc, (Range){block->start + COUNTED_BINS, block->start + COUNTED_BINS + BIN_SIZE}, False);
      else if (word_at(jemalloc->reader, block->start) == SLIDING_STACKS_MARK)
         search(jemalloc, (Range){block->start, block->start + (SizeT)block->size}, False);
   }
}

void jemalloc_withdraw_cached(Jemalloc* jemalloc)
{
   vector_for_each (thread, &jemalloc->survey->image->threads)
      search(jemalloc, survey_thread_variables(jemalloc->survey, thread, jemalloc->object),
         range_has(jemalloc->code, thread->ip));
   search_other_memory(jemalloc);
   search_blocks(jemalloc);
}
