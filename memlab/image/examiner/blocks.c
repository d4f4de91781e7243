// SPDX-License-Identifier: GPL-2.0-or-later
// Brings the recorder's blocks and those of a walk together.

#include "image/examiner/blocks.h"

#include "core/view.h"
#include "image/examiner/unwalked_heaps.h"
#include "image/symbols/frame_names.h"

static Bool lies_in(const LiveBlock* inner, const LiveBlock* outer)
{
   return inner->start - outer->start < MAX_OF((SizeT)outer->size, 1);
}

// The recorder's block that the walked one is, or NULL. `*next` moves on through the recorder's.
static const LiveBlock* find_recorded(const LiveBlocks* recorded, SizeT* next, const LiveBlock* walked)
{
   const LiveBlock* items = recorded->blocks.items;
   while (*next < recorded->blocks.count && items[*next].start < walked->start)
      ++*next;
   return *next < recorded->blocks.count && lies_in(&items[*next], walked) ? &items[*next] : NULL;
}

static void note_known_sites(Blocks* blocks, const LiveBlocks* recorded)
{
   SizeT next = 0;
   vector_for_each (block, &blocks->live.blocks) {
      const LiveBlock* known = find_recorded(recorded, &next, block);
      if (known && known->site != NO_SITE && known->start == block->start)
         vector_push(
            &blocks->known_sites, (KnownSite){block - blocks->live.blocks.items, known->site, known->size});
   }
}

static Bool covers(const LiveBlocks* walked, const LiveBlocks* recorded)
{
   SizeT n_found = 0;
   SizeT next = 0;
   vector_for_each (block, &walked->blocks)
      n_found += find_recorded(recorded, &next, block) != NULL;
   return n_found == recorded->blocks.count;
}

// A block that the recorder has missed, as when a library calls the allocator by another name, may be all
// that points to others. So it counts as a root.
static void add_walked_memory(Blocks* blocks, const LiveBlocks* walked)
{
   Ranges missed = {0};
   SizeT next = 0;
   vector_for_each (block, &walked->blocks)
      if (!find_recorded(&blocks->live, &next, block))
         ranges_add(&missed, block->start, block->start + block->size);
   Ranges all = blocks->live.allocator_memory;
   ranges_add_all(&all, &walked->allocator_memory);
   ranges_settle(&all);
   blocks->live.allocator_memory = (Ranges){0};
   vector_for_each (range, &all)
      ranges_visit_gaps(&missed, range->start, range->end, ranges_collect, &blocks->live.allocator_memory);
   vector_free(&all);
   vector_free(&missed);
}

static Bool asks_for_real_sizes(const Image* image)
{
   vector_for_each (object, image_symbols_objects())
      if (!object->binary->is_runtime && !allocator_is_library(object->name) &&
         (image_object_mentions(image, object, "_usable_size") ||
            image_object_mentions(image, object, "allocx")))
         return True;
   return False;
}

// Most allocators start the next block just where a stream's buffer ends. A FILE has its flags, six pointers
// into the buffer, and then the buffer's start and end.
static void skip_ends_of_streams(const Image* image, const ImageObject* libc, Ranges* dead)
{
   enum { MAGIC = 0xFBAD, START = 7, END = 8 };
   UWord words[END + 1];
   for (Addr at = WORD_ABOVE(libc->data.start); at < libc->data.end; at += sizeof(UWord)) {
      if (!image_read(image, at, words, sizeof words) || (UInt)words[0] >> 16 != MAGIC ||
         words[START] >= words[END])
         continue;
      for (UInt i = 1; i <= END; i++)
         if (words[i] == words[END])
            ranges_add(dead, at + i * sizeof(UWord), at + (i + 1) * sizeof(UWord));
   }
}

static void free_live_blocks(LiveBlocks* live)
{
   vector_free(&live->blocks);
   vector_free(&live->allocator_memory);
}

Bool blocks_gather(Blocks* blocks, const Subject* subject)
{
   *blocks = (Blocks){.is_walked = subject->recorder != RECORDER_NATIVE || subject->sample_bytes > 0};
   vector_for_each (object, image_symbols_objects())
      if (text_starts_with(object->name, "libc.so") || text_starts_with(object->name, "libc-2."))
         skip_ends_of_streams(subject->image, object, &blocks->dead);
   Bool has_walk = subject->walk || walk_heap(subject->image, &blocks->walk);
   if (subject->walk) {
      blocks->walk = *subject->walk;
      subject->walk->live = (LiveBlocks){0};
   }
   LiveBlocks walked = blocks->walk.live;
   blocks->walk.live = (LiveBlocks){0};
   if (blocks->is_walked) {
      blocks->live = walked;
      ranges_settle(&blocks->live.allocator_memory);
      if (subject->recorded) {
         note_known_sites(blocks, subject->recorded);
         vector_free(&subject->recorded->blocks);
      }
      blocks->may_use_spare_bytes =
         subject->recorder == RECORDER_ATTACH && asks_for_real_sizes(subject->image);
      return has_walk;
   }

   if (subject->recorded) {
      blocks->live.blocks = subject->recorded->blocks;
      *subject->recorded = (LiveBlocks){.allocator_memory = subject->recorded->allocator_memory};
      ranges_add_all(&blocks->live.allocator_memory, &subject->recorded->allocator_memory);
   }
   if (!covers(&walked, &blocks->live))
      unwalked_heaps_find(subject->image, &blocks->live, &blocks->dead);
   add_walked_memory(blocks, &walked);
   free_live_blocks(&walked);
   blocks->may_use_spare_bytes = asks_for_real_sizes(subject->image);
   return True;
}

void blocks_pack(Blocks* blocks)
{
   ASSERT_OR_SAY(blocks->live.blocks.count < NO_BLOCK / 4, "too many blocks for a leak search");
   blocks->list = block_list_make(blocks->live.blocks.items, blocks->live.blocks.count);
   vector_free(&blocks->live.blocks);
}

void blocks_free(Blocks* blocks, const Subject* subject)
{
   block_list_free(&blocks->list);
   if (!subject->walk)
      heap_walk_free(&blocks->walk);
   vector_free(&blocks->live.allocator_memory);
   vector_free(&blocks->dead);
   vector_free(&blocks->known_sites);
}
