// SPDX-License-Identifier: GPL-2.0-or-later
// A link is a few words. A pointer is taken to lead to one only if those words, or the pointer's own place,
// show that it is part of a list or a tree. A cursor into a buffer shows nothing of the kind.

#include "core/leaks/links.h"

#include "scanning/scanning.h"

// A tree's node has a parent and two children, and keeps its colour or balance in a pointer's low bits.
enum { WORD = sizeof(Addr), LINK_WORDS = 3, LINK_SIZE = LINK_WORDS * WORD, FLAG_BITS = 3, BLACK_ROOT = 1 };

static Bool read_in_block(const Block* block, Addr address, UWord* value)
{
   return address - block->start + WORD <= block->size && address >= block->start &&
      scan_read_word(address, value);
}

static Addr target_of(UWord word)
{
   return word & SCAN_ADDRESS_BITS & ~(Addr)FLAG_BITS;
}

static Bool has_pointer_to(const Block* block, Addr link, Addr target)
{
   UWord word;
   for (Addr at = link; at < link + LINK_SIZE; at += WORD)
      if (read_in_block(block, at, &word) && target_of(word) == target)
         return True;
   return False;
}

// The neighbour has its link in the same place, or points back.
static Bool leads_to_neighbour(Addr link, SizeT offset, Addr target)
{
   Block other;
   return block_index_find(target, &other) &&
      (target - other.start == offset || has_pointer_to(&other, target, link));
}

// The end of a one-way list has nothing to show but the node before it.
static Bool comes_from_like_node(const Reference* reference)
{
   Block before;
   Block block;
   return block_index_find(reference->source, &before) &&
      reference->source - before.start - reference->offset < LINK_SIZE &&
      block_index_get(before.id, &before) &&
      (before.size == reference->block->size ||
         (block_index_get(reference->block->id, &block) && block.site == before.site));
}

Bool links_explain(const Reference* reference)
{
   const Block* block = reference->block;
   Addr link = block->start + reference->offset;
   UWord words[1 + LINK_WORDS] = {0}; // glibc's robust mutexes have their back pointer before the link
   if (link % WORD != 0 || reference->offset + WORD > block->size)
      return False;
   for (UInt i = 0; i < COUNT_OF(words); i++) {
      if (!read_in_block(block, link - WORD + (SizeT)i * WORD, &words[i]) || !words[i])
         continue;
      Addr target = target_of(words[i]);
      if ((reference->source && reference->source - target < LINK_SIZE) ||
         (i > 0 && leads_to_neighbour(link, reference->offset, target)))
         return True;
   }
   Bool is_tree_of_one =
      words[1] == BLACK_ROOT && !words[2] && !words[3] && reference->offset + LINK_SIZE <= block->size;
   return is_tree_of_one || (block->id < block_index.n_ids && comes_from_like_node(reference));
}
