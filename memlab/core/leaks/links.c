// SPDX-License-Identifier: GPL-2.0-or-later
// A link is the few words inside a node that tie it into a list or a tree. An interior pointer counts as
// leading to one only if there is evidence: the words there point to a neighbour, or the pointer itself lies
// in a like node. A cursor into a buffer has no such evidence.

#include "core/leaks/links.h"

// A tree's node has a parent and two children, and keeps its colour or balance in a pointer's low bits.
enum { WORD = sizeof(Addr), LINK_WORDS = 3, LINK_SIZE = LINK_WORDS * WORD, FLAG_BITS = 3, BLACK_ROOT = 1 };

static Bool read_in_block(const View* view, const Block* block, Addr address, UWord* value)
{
   return address - block->start + WORD <= block->size && address >= block->start &&
      view_read(view, address, value);
}

static Addr target_of(const View* view, UWord word)
{
   return word & view_address_bits(view) & ~(Addr)FLAG_BITS;
}

static Bool has_pointer_to(const View* view, const Block* block, Addr link, Addr target)
{
   UWord word;
   for (Addr at = link; at < link + LINK_SIZE; at += WORD)
      if (read_in_block(view, block, at, &word) && target_of(view, word) == target)
         return True;
   return False;
}

// Whether the target is a link in another block: it is at the same offset there, or it points back.
static Bool leads_to_neighbour(const View* view, Addr link, SizeT offset, Addr target)
{
   Block other;
   return view_find(view, target, &other) &&
      (target - other.start == offset || has_pointer_to(view, &other, target, link));
}

// The last node of a one-way list points nowhere. It counts if the pointer comes from the same place in a
// block of the same size or site.
static Bool comes_from_like_node(const InteriorPointer* interior)
{
   Block before;
   Block block;
   return view_find(interior->view, interior->source, &before) &&
      interior->source - before.start - interior->offset < LINK_SIZE &&
      view_get(interior->view, before.id, &before) &&
      (before.size == interior->block->size ||
         (view_get(interior->view, interior->block->id, &block) && block.site == before.site));
}

Bool links_explain(const InteriorPointer* interior)
{
   const View* view = interior->view;
   const Block* block = interior->block;
   Addr link = block->start + interior->offset;
   UWord words[1 + LINK_WORDS] = {0}; // glibc's robust mutexes have their back pointer before the link
   if (link % WORD != 0 || interior->offset + WORD > block->size)
      return False;
   for (UInt i = 0; i < COUNT_OF(words); i++) {
      if (!read_in_block(view, block, link - WORD + (SizeT)i * WORD, &words[i]) || !words[i])
         continue;
      Addr target = target_of(view, words[i]);
      if ((interior->source && interior->source - target < LINK_SIZE) ||
         (i > 0 && leads_to_neighbour(view, link, interior->offset, target)))
         return True;
   }
   Bool is_tree_of_one =
      words[1] == BLACK_ROOT && !words[2] && !words[3] && interior->offset + LINK_SIZE <= block->size;
   return is_tree_of_one || (block->id < interior->view->n_ids && comes_from_like_node(interior));
}
