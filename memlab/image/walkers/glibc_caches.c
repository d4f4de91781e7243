// SPDX-License-Identifier: GPL-2.0-or-later
// Withdraws the chunks that look in use but are not: those in fast bins and in threads' caches, the caches
// themselves, and chunks that a thread is moving.

#include "image/walkers/glibc.h"

enum {
   LARGEST_CACHED = SMALLEST_CHUNK + (N_CACHE_BINS - 1) * CHUNK_ALIGNMENT,
   LARGEST_FAST = SMALLEST_CHUNK + (N_FAST_BINS - 1) * CHUNK_ALIGNMENT,
   // A thread's pointers to its cache and to its arena are at most this far apart.
   NEIGHBOURING_BYTES = 3 * WORD,
   MASK_SHIFT = 12,
   MAX_UNWALKED = 1 << 16, // listed chunks that the walk has not met. It ends a list that loops
};

typedef struct {
   Glibc* glibc;
   Survey* survey;
   SizeT n_outside; // listed blocks that are in no area
   SizeT distance;  // from a thread's pointer to its arena to that to its cache; 0 until one is seen
   Bool has_empty_candidates;
   Bool has_lost_a_list;
   UnreadCause cause;
} Withdrawal;

static SizeT size_in_bin(SizeT bin)
{
   return SMALLEST_CHUNK + bin * CHUNK_ALIGNMENT;
}

static SizeT chunk_size_of(const LiveBlock* block)
{
   return (SizeT)block->size + WORD;
}

static UWord unmask(const Glibc* glibc, UWord link, Addr block)
{
   return glibc->has_masked_links ? link ^ block >> MASK_SHIFT : link;
}

static Addr link_in(Glibc* glibc, Addr block)
{
   return unmask(glibc, word_at(glibc->reader, block), block);
}

static void lose_list(Withdrawal* withdrawal, Addr unreadable)
{
   Range range = {unreadable, unreadable + sizeof(ThreadCache)};
   Bool is_missing = bytes_with_flag(withdrawal->glibc->reader, range, PAGE_MISSING) > 0;
   withdrawal->has_lost_a_list = True;
   withdrawal->cause = is_missing ? UNREAD_MISSING : glibc_cause(withdrawal->glibc, NULL);
}

// True also if the header is in a missing page.
static Bool may_have_size(Glibc* glibc, Addr block, SizeT size)
{
   UWord head;
   if (block % CHUNK_ALIGNMENT != 0 || !reader_region(glibc->reader, block - WORD))
      return False;
   return !read_word(glibc->reader, block - WORD, &head) || chunk_size(head) == size;
}

static Area* area_at(const Glibc* glibc, Addr address)
{
   SizeT low = 0;
   for (SizeT high = glibc->areas.count; low < high;) {
      SizeT middle = low + (high - low) / 2;
      Area* area = &glibc->areas.items[middle];
      if (range_has(area->range, address))
         return area;
      if (address < area->range.start)
         high = middle;
      else
         low = middle + 1;
   }
   return NULL;
}

static SizeT size_of_marks(const Area* area)
{
   return (area->range.end - area->range.start) / CHUNK_ALIGNMENT / 8 + 1;
}

// Notes that the block is in a list. False if that was known, which means that the list loops. Looking the
// block up would cost several misses in the CPU's cache, and lists can have millions of blocks.
static Bool mark_listed(Withdrawal* withdrawal, Addr block)
{
   Area* area = area_at(withdrawal->glibc, block);
   if (!area)
      return ++withdrawal->n_outside < MAX_UNWALKED;
   if (!area->listed)
      area->listed = host_map(size_of_marks(area));
   SizeT place = (block - area->range.start) / CHUNK_ALIGNMENT;
   Bool is_new = !SET_HAS(area->listed[place / 8], place % 8);
   area->listed[place / 8] |= SET_OF(place % 8);
   return is_new;
}

// Marks a block of a list, and gives its link; or 0 if the list is broken here.
static Addr follow_link(Withdrawal* withdrawal, Addr block, SizeT size)
{
   Glibc* glibc = withdrawal->glibc;
   UWord link;
   if (may_have_size(glibc, block, size) && mark_listed(withdrawal, block) &&
      read_word(glibc->reader, block, &link))
      return unmask(glibc, link, block);
   lose_list(withdrawal, block - WORD);
   return 0;
}

// Links in a fast bin point at chunks, and those in a cache at blocks; `offset` makes up for that. The lists
// are followed side by side, so that the CPU waits for several links at once.
static void mark_lists(Withdrawal* withdrawal, Addr* links, SizeT n_lists, SizeT offset)
{
   while (n_lists > 0) {
      for (SizeT bin = 0; bin < n_lists; bin++) {
         if (links[bin]) {
            links[bin] = follow_link(withdrawal, links[bin] + offset, size_in_bin(bin));
            reader_prefetch(withdrawal->glibc->reader, links[bin] + offset);
         }
      }
      while (n_lists > 0 && !links[n_lists - 1])
         n_lists--;
   }
}

static void mark_fast_bins(Withdrawal* withdrawal, const Arena* arena)
{
   Addr links[N_FAST_BINS];
   if (image_read(
          withdrawal->survey->image, arena->address + offsetof(ArenaState, fast_bins), links, sizeof links))
      mark_lists(withdrawal, links, N_FAST_BINS, HEADER);
}

static void withdraw_cache(Withdrawal* withdrawal, Addr address)
{
   ThreadCache cache;
   LiveBlock* block = survey_block_at(withdrawal->survey, address);
   if (block)
      block->site = WITHDRAWN;
   if (image_read(withdrawal->survey->image, address, &cache, sizeof cache))
      mark_lists(withdrawal, cache.lists, N_CACHE_BINS, 0);
   else
      lose_list(withdrawal, address);
}

static void withdraw_listed(Survey* survey, Area* area)
{
   if (!area->listed)
      return;
   LiveBlock* blocks = survey->walk->live.blocks.items;
   for (SizeT i = survey_find(survey, area->range.start), end = survey_find(survey, area->range.end); i < end;
        i++) {
      SizeT place = (blocks[i].start - area->range.start) / CHUNK_ALIGNMENT;
      if (SET_HAS(area->listed[place / 8], place % 8) && is_live(&blocks[i])) {
         survey_add_free(
            survey, blocks[i].site, (Range){blocks[i].start - WORD, blocks[i].start + (SizeT)blocks[i].size});
         blocks[i].site = WITHDRAWN;
      }
   }
   host_unmap(area->listed, size_of_marks(area));
   area->listed = NULL;
}

// malloc does not split off a rest that is too small for a chunk.
static Bool has_size_of_cache(SizeT size)
{
   return size - round_up(sizeof(ThreadCache) + WORD, CHUNK_ALIGNMENT) < SMALLEST_CHUNK;
}

// An unreadable header counts too, so that the loss of its lists is noticed.
static Bool may_be_cache(Glibc* glibc, Addr address)
{
   UWord head;
   if (address % CHUNK_ALIGNMENT != 0 || !reader_region(glibc->reader, address))
      return False;
   if (!read_word(glibc->reader, address - WORD, &head))
      return is_all_anonymous(glibc->survey->image, address - WORD, sizeof(ThreadCache));
   return has_size_of_cache(chunk_size(head)) || head == (glibc->survey->image->page_size | IS_MAPPED);
}

static Bool is_arena(const Glibc* glibc, Addr address)
{
   if (address % HEAP_STRIDE - 1 >= 8 * WORD && address != glibc->arenas.items[0].address)
      return False;
   vector_for_each (arena, &glibc->arenas)
      if (arena->address == address)
         return True;
   return False;
}

// Neither of the two variables has a symbol, but only malloc has a pointer to an arena.
static void withdraw_cache_of_thread(Withdrawal* withdrawal, const ImageThread* thread)
{
   Glibc* glibc = withdrawal->glibc;
   Range variables = survey_thread_variables(withdrawal->survey, thread, glibc->object);
   for (Span span; next_span(withdrawal->survey->image, &variables, &span);) {
      for (Addr at = span.start; at < span.end; at += WORD) {
         if (!is_arena(glibc, word_of(span.bytes + (at - span.start))))
            continue;
         for (Addr near = at - NEIGHBOURING_BYTES; near <= at + NEIGHBOURING_BYTES; near += WORD) {
            Addr cache = word_at(glibc->reader, near);
            if (near != at && may_be_cache(glibc, cache)) {
               withdraw_cache(withdrawal, cache);
               withdrawal->distance = near - at;
            }
         }
      }
   }
}

// The second word of a cached block marks it as such. Up to 2.33 that is the cache's address, and since then
// a random number.
static Bool has_cache_mark(Glibc* glibc, Addr block, Addr cache)
{
   UWord mark = word_at(glibc->reader, block + WORD);
   return mark == cache ||
      (glibc->has_masked_links && mark >> 4 * WORD != 0 && (WORD == 4 || mark >> 48 != 0));
}

static Bool is_empty_cache(Glibc* glibc, Addr address)
{
   static const ThreadCache empty;
   ThreadCache cache;
   return image_read(glibc->survey->image, address, &cache, sizeof cache) &&
      memcmp(&cache, &empty, sizeof cache) == 0;
}

// No thread points to the cache of a thread that is ending, or that a fork has left behind.
static Bool is_orphaned_cache(Withdrawal* withdrawal, const LiveBlock* block)
{
   Glibc* glibc = withdrawal->glibc;
   ThreadCache cache;
   if (!image_read(withdrawal->survey->image, block->start, &cache, sizeof cache)) {
      lose_list(withdrawal, block->start);
      return False;
   }
   SizeT n_lists = 0;
   for (SizeT bin = 0; bin < N_CACHE_BINS; bin++) {
      Addr first = cache.lists[bin];
      if (cache.counts[bin] > glibc->parameters.cache_depth)
         return False;
      if (first && !may_have_size(glibc, first, size_in_bin(bin)))
         return False;
      n_lists += first && cache.counts[bin] && has_cache_mark(glibc, first, block->start);
   }
   withdrawal->has_empty_candidates |= is_empty_cache(glibc, block->start);
   return n_lists > 0;
}

// An empty cache is only zeros. But the variables of its thread are still there, at the top of its stack.
static void withdraw_empty_orphans(Withdrawal* withdrawal)
{
   Glibc* glibc = withdrawal->glibc;
   Ranges unclaimed = {0};
   glibc_list_unclaimed(glibc, &unclaimed);
   vector_for_each (range, &unclaimed) {
      for (Span span; next_span(withdrawal->survey->image, range, &span);) {
         for (Addr at = span.start; at < span.end; at += WORD) {
            if (!is_arena(glibc, word_of(span.bytes + (at - span.start))))
               continue;
            LiveBlock* block =
               survey_block_at(withdrawal->survey, word_at(glibc->reader, at + withdrawal->distance));
            if (block && has_size_of_cache(chunk_size_of(block)) && is_empty_cache(glibc, block->start))
               block->site = WITHDRAWN;
         }
      }
   }
   vector_free(&unclaimed);
}

// The rest of a broken list may be anywhere. But each block in it begins with a link to one of its own size.
static void doubt_all_with_links(Withdrawal* withdrawal)
{
   Glibc* glibc = withdrawal->glibc;
   Survey* survey = withdrawal->survey;
   for (SizeT i = survey->first_block; i < survey->walk->live.blocks.count; i++) {
      LiveBlock* block = &survey->walk->live.blocks.items[i];
      SizeT size = chunk_size_of(block);
      if (!is_live(block) || size > LARGEST_CACHED)
         continue;
      UWord word;
      Bool is_known = read_word(glibc->reader, block->start, &word);
      Addr link = unmask(glibc, word, block->start);
      if (!is_known || !link || may_have_size(glibc, link, size) || may_have_size(glibc, link + HEADER, size))
         survey_doubt(survey, block, withdrawal->cause);
   }
}

// To merge the chunks of a fast bin, malloc first takes the whole list off the arena.
static void doubt_held_list(Glibc* glibc, Addr start, SizeT size)
{
   for (SizeT unwalked = 0;
        size <= LARGEST_FAST && may_have_size(glibc, start, size) && unwalked < MAX_UNWALKED;
        start = link_in(glibc, start) + HEADER) {
      LiveBlock* block = survey_block_at(glibc->survey, start);
      unwalked += !is_live(block);
      survey_doubt(glibc->survey, block, UNREAD_CHANGING);
   }
}

// A thread that has a block's own address keeps it reachable. Inside malloc it often has only the address
// of the chunk, or of a neighbour that it is merging with the chunk.
static void doubt_held_chunks(Glibc* glibc)
{
   Survey* survey = glibc->survey;
   Addr previous = 0;
   vector_for_each (held, &glibc->held) {
      Addr chunk = *held;
      if (chunk == previous || chunk % CHUNK_ALIGNMENT != 0 || !reader_region(glibc->reader, chunk))
         continue;
      previous = chunk;
      LiveBlock* block = survey_block_at(survey, chunk + HEADER);
      SizeT size = chunk_size(word_at(glibc->reader, chunk + WORD));
      survey_doubt(survey, block ? block : survey_block_at(survey, chunk + size + HEADER), UNREAD_CHANGING);
      doubt_held_list(glibc, chunk + HEADER, size);
   }
}

void glibc_withdraw_cached(Glibc* glibc)
{
   Survey* survey = glibc->survey;
   Withdrawal withdrawal = {glibc, survey};
   if (glibc->arenas.count == 0)
      return;
   vector_for_each (arena, &glibc->arenas)
      mark_fast_bins(&withdrawal, arena);
   vector_for_each (thread, &survey->image->threads)
      withdraw_cache_of_thread(&withdrawal, thread);
   for (SizeT i = survey->first_block; i < survey->walk->live.blocks.count; i++) {
      const LiveBlock* block = &survey->walk->live.blocks.items[i];
      Bool is_one_page = block->site == IN_NO_ARENA && block->size + HEADER == survey->image->page_size;
      if ((has_size_of_cache(chunk_size_of(block)) || is_one_page) && block->site != WITHDRAWN &&
         is_orphaned_cache(&withdrawal, block))
         withdraw_cache(&withdrawal, block->start);
   }
   if (withdrawal.has_empty_candidates && withdrawal.distance)
      withdraw_empty_orphans(&withdrawal);
   vector_for_each (area, &glibc->areas)
      withdraw_listed(survey, area);
   doubt_held_chunks(glibc);
   if (withdrawal.has_lost_a_list)
      doubt_all_with_links(&withdrawal);
}
