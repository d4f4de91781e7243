// SPDX-License-Identifier: GPL-2.0-or-later
// Lays the blocks of a table over a view.

#include "core/leaks/overlay.h"

// A scan that leaves out the table's blocks, and the span that it is cutting up.
typedef struct {
   const Overlay* overlay;
   SpanVisitor visit;
   void* context;
   Addr start;
   const UWord* words;
} Cutter;

Block overlay_get(const Overlay* overlay, BlockId id)
{
   const TableBlock* block = overlay->blocks.items[id - overlay->view->n_ids];
   return (Block){id, block->start, block->size, block->site};
}

static SizeT count_at_or_below(const TableBlocks* blocks, Addr address)
{
   SizeT low = 0;
   for (SizeT high = blocks->count; low < high;) {
      SizeT middle = low + (high - low) / 2;
      if (blocks->items[middle]->start <= address)
         low = middle + 1;
      else
         high = middle;
   }
   return low;
}

Bool overlay_find(const Overlay* overlay, Addr address, Block* block)
{
   if (address < overlay->blocks.items[0]->start)
      return False;
   *block = overlay_get(overlay, overlay->view->n_ids + count_at_or_below(&overlay->blocks, address) - 1);
   return address - block->start < MAX_OF(block->size, 1);
}

static void visit_part(Addr start, Addr end, void* context)
{
   const Cutter* cutter = context;
   cutter->visit(start, cutter->words + (start - cutter->start) / sizeof(UWord),
      (end - start) / sizeof(UWord), cutter->context);
}

// Freed blocks are left out too, except on a stack. An arena there can go out of scope unseen, and its memory
// may then hold live pointers.
static void visit_unless_freed(Cutter* cutter, Addr start, Addr end)
{
   const View* view = cutter->overlay->view;
   const FormerBlocks* freed = &cutter->overlay->table->former;
   if (freed->pages.count == 0 || view->is_on_stack(view, start))
      visit_part(start, end, cutter);
   else
      former_blocks_skip(freed, start, end, visit_part, cutter);
}

static void visit_between_blocks(Addr start, const UWord* words, SizeT count, void* context)
{
   Cutter* cutter = context;
   const TableBlocks* blocks = &cutter->overlay->blocks;
   Addr end = start + count * sizeof(UWord);
   cutter->start = start;
   cutter->words = words;
   for (SizeT i = MAX_OF(count_at_or_below(blocks, start), 1) - 1;
        i < blocks->count && blocks->items[i]->start < end; i++) {
      const TableBlock* block = blocks->items[i];
      if (start < block->start)
         visit_unless_freed(cutter, start, WORD_BELOW(block->start));
      start = MAX_OF(start, WORD_ABOVE(block->start + block->size));
   }
   if (start < end)
      visit_unless_freed(cutter, start, end);
}

void overlay_scan(const Overlay* overlay, const Block* block, SpanVisitor visit, void* context)
{
   const View* view = overlay->view;
   Block around;
   if (block->id >= view->n_ids)
      view->scan_range(view, block->start, block->start + block->size, visit, context);
   else if (overlay_find(overlay, block->start, &around) && around.size > block->size)
      view_scan(view, block, visit, context); // it lies inside one of the table's blocks, such as a mapping
   else
      view_scan(view, block, visit_between_blocks, &(Cutter){overlay, visit, context});
}

void overlay_scan_roots(const Overlay* overlay, SpanVisitor visit, void* context)
{
   overlay->view->scan_roots(overlay->view, visit_between_blocks, &(Cutter){overlay, visit, context});
}
