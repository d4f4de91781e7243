// SPDX-License-Identifier: GPL-2.0-or-later
// Tells an allocator's memory from the program's by where the blocks are.
//
// The kernel joins neighbouring mappings, so a region that has blocks may have the program's own memory too.

#include "image/examiner/unwalked_heaps.h"

#include "core/support/bisect.h"
#include "core/support/patterns.h"
#include "image/model/ranges.h"
#include "image/symbols/frame_names.h"

enum { WORD = sizeof(Addr) };

Bool allocator_is_library(const HChar* name)
{
   return pattern_matches("lib{je,tc,mi}malloc*", name);
}

static const ImageObject* find_library(const HChar* pattern)
{
   vector_for_each (object, image_symbols_objects())
      if (pattern_matches(pattern, object->name))
         return object;
   return NULL;
}

// The allocator takes its memory in pieces of at least this size and alignment.
static SizeT piece_size(const Image* image, const Region* region)
{
   enum { MIMALLOC_SEGMENT = 4 << 20, GLIBC_HEAP = WORD == 8 ? 64 << 20 : 1 << 20 };
   if (WORD == 8 && find_library("libmimalloc*.so.2*"))
      return 8 * MIMALLOC_SEGMENT;
   if (find_library("libmimalloc*"))
      return MIMALLOC_SEGMENT;
   // glibc's further heaps start with a pointer to their arena, and then have the previous heap and their
   // size.
   UWord header[3];
   Bool is_heap = region->start % GLIBC_HEAP == 0 &&
      image_read(image, region->start, header, sizeof header) && header[0] % GLIBC_HEAP < image->page_size &&
      header[0] && header[2] <= region->end - region->start;
   return is_heap && region->end - region->start <= GLIBC_HEAP ? GLIBC_HEAP : image->page_size;
}

static void add_pieces(const Image* image, LiveBlocks* live)
{
   enum { SMALL_BLOCK = 128 << 10 };
   const Region* region = NULL;
   SizeT piece = 0;
   vector_for_each (block, &live->blocks) {
      if (!region || block->start >= region->end) {
         region = image_region_at(image, block->start);
         // An allocator may also serve the first requests from its static data.
         piece =
            !region || image_object_at(image_symbols_objects(), block->start) ? 0 : piece_size(image, region);
         if (piece && region->path && text_equals(region->path, "[heap]"))
            ranges_add(&live->allocator_memory, region->start, region->end);
      }
      // A big block may have a mapping of its own, which ends with it.
      SizeT step = block->size < SMALL_BLOCK ? piece : image->page_size;
      if (piece)
         ranges_add(&live->allocator_memory, MAX_OF(block->start & -piece, region->start),
            MIN_OF((block->start + block->size + step - 1) & -step, region->end));
   }
   ranges_settle(&live->allocator_memory);
}

static const LiveBlock* block_around(const LiveBlocks* live, Addr address)
{
   SizeT n_before = vector_bisect(&live->blocks, item, item->start <= address);
   const LiveBlock* block = n_before ? &live->blocks.items[n_before - 1] : NULL;
   return block && address - block->start < block->size ? block : NULL;
}

// glibc's main arena points at the headers of free chunks. Each overlaps the last word of the block before.
static void skip_chunk_pointers(const Image* image, const LiveBlocks* live, Range data, Ranges* dead)
{
   UWord word;
   for (Addr at = WORD_ABOVE(data.start); at < data.end; at += WORD) {
      const LiveBlock* block = image_read_word(image, at, &word) ? block_around(live, word) : NULL;
      if (block && word > block->start && word % (2 * WORD) == 0 && word + WORD >= block->start + block->size)
         ranges_add(dead, at, at + WORD);
   }
}

// tcmalloc's central cache keeps the first and the last object of each batch that it has ever passed on.
static void skip_pairs(const Image* image, const LiveBlocks* live, Range data, Ranges* dead)
{
   UWord pair[2];
   for (Addr at = WORD_ABOVE(data.start); at < data.end; at += WORD)
      if (image_read(image, at, pair, sizeof pair) && pair[0] &&
         ranges_have(&live->allocator_memory, pair[0]) && image_region_at(image, pair[1]) &&
         !image_object_at(image_symbols_objects(), pair[1]))
         ranges_add(dead, at, at + sizeof pair);
}

void unwalked_heaps_find(const Image* image, LiveBlocks* live, Ranges* dead)
{
   add_pieces(image, live);
   const ImageObject* libc = find_library("libc{.so*,-2.*}");
   const ImageObject* tcmalloc = find_library("libtcmalloc*");
   if (libc)
      skip_chunk_pointers(image, live, libc->data, dead);
   if (tcmalloc)
      skip_pairs(image, live, tcmalloc->data, dead);
}
