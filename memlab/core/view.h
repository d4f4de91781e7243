// SPDX-License-Identifier: GPL-2.0-or-later
// The view is how the core reads a process: its live blocks, its memory and its roots. A host fills one in
// while the process stands still, or from a copy of it. Each function gets the view, so a host can keep its
// own state in a struct that starts with one.

#pragma once

#include "core/accounts/ledger.h"
#include "core/stacks/frames.h"
#include "core/verdicts.h"

// A host numbers the blocks from 0, and may leave numbers out.
typedef UInt BlockId;

#define NO_BLOCK (~(BlockId)0)

// No address has higher bits than these, so a program may keep a tag there. Natively, arm64 has one more.
#define ADDRESS_BITS ((Addr)((1ULL << 47) - 1))
#define ARM64_ADDRESS_BITS ((Addr)((1ULL << 48) - 1))

typedef struct {
   BlockId id;
   Addr start;
   SizeT size;
   Site* site;
   const UWord* words; // all its whole words, if the host has them at hand as one span; or else NULL
} Block;

// A span is the contents of `count` words of the process, from the aligned address `start`. `words` may be a
// copy, and holds until the visitor returns. The visitor may call the view again.
typedef void (*SpanVisitor)(Addr start, const UWord* words, SizeT count, void* context);

// What keeps a root that is not in memory: a thread's registers, the kernel, or a thread that a fork left
// behind.
typedef struct {
   Heuristic rule;             // the one that makes it count, or HEURISTIC_NONE for a register
   const HChar* what;          // for people, such as "epoll data"; or NULL
   UInt thread;                // from 1, or 0 if it is no thread's
   const HChar* register_name; // if it is one, and the host knows which
} Keeper;

typedef void (*KeptVisitor)(const Keeper* keeper, UWord value, void* context);

typedef struct {
   Addr last; // its highest address
   Bool is_file, is_readable, is_executable;
   Bool may_have_run; // false if the host knows that no code in it has run
} Mapping;

typedef struct View View;

struct View {
   Ledger* ledger; // has the blocks' sites
   Symbols* symbols;
   Bool has_rounded_sizes; // a block's size may be what the allocator gave, and not what was asked for
   Bool lacks_memory;      // some of it could not be read, so a block with no pointer is only possibly lost
   Bool lacks_threads;     // a fork has left some behind, so the same holds for an inherited block

   // Blocks. Every id is below `n_ids`, and every block lies within `extent` bytes from `lowest`.
   BlockId n_ids;
   Addr lowest;
   SizeT extent;
   // The innermost block that the address points at or into. It need set only `id`, `start` and `size`.
   Bool (*find_block)(const View* view, Addr address, Block* block);
   // False if no block has the id.
   Bool (*get_block)(const View* view, BlockId id, Block* block);
   // Hints that those two calls will follow; either may be NULL. The first gives an id near the block's.
   BlockId (*expect_address)(const View* view, Addr address);
   void (*expect_block)(const View* view, BlockId id);

   // Memory. All of these leave out what cannot be read, and what the host knows to be dead or never written.
   void (*scan_block)(const View* view, const Block* block, SpanVisitor visit, void* context);
   void (*scan_range)(const View* view, Addr start, Addr end, SpanVisitor visit, void* context);
   Bool (*read_word)(const View* view, Addr address, UWord* value); // false for an unaligned address too
   Bool (*find_mapping)(const View* view, Addr address, Mapping* mapping);
   Bool (*is_on_stack)(const View* view, Addr address);

   // Roots: the memory outside the heap, in order of address; the registers; and what is held outside the
   // program.
   void (*scan_roots)(const View* view, SpanVisitor visit, void* context);
   void (*scan_registers)(const View* view, KeptVisitor visit, void* context);
   void (*scan_held)(const View* view, KeptVisitor visit, void* context);
};

ALWAYS_INLINE Addr view_address_bits(const View* view)
{
   return view->extent && view->lowest + (view->extent - 1) > ADDRESS_BITS ? ARM64_ADDRESS_BITS
                                                                           : ADDRESS_BITS;
}

// No allocator adds more than this when it rounds a size up.
ALWAYS_INLINE SizeT most_rounding(SizeT size)
{
   return MAX_OF(size / 4, 5 * sizeof(UWord));
}

// Whether a block of this size may have been asked for with `wanted` bytes.
ALWAYS_INLINE Bool view_size_may_be(const View* view, SizeT size, ULong wanted)
{
   return wanted <= size && size - wanted <= (view->has_rounded_sizes ? most_rounding(wanted) : 0);
}

// Most words are not pointers to the heap, and cost only this comparison.
ALWAYS_INLINE Bool view_find(const View* view, Addr address, Block* block)
{
   return address - view->lowest < view->extent && view->find_block(view, address, block);
}

ALWAYS_INLINE Bool view_get(const View* view, BlockId id, Block* block)
{
   return view->get_block(view, id, block);
}

// The block must come from view_get.
ALWAYS_INLINE void view_scan(const View* view, const Block* block, SpanVisitor visit, void* context)
{
   if (LIKELY(block->words))
      visit(block->start, block->words, block->size / sizeof(UWord), context);
   else
      view->scan_block(view, block, visit, context);
}

ALWAYS_INLINE Bool view_read(const View* view, Addr address, UWord* value)
{
   return view->read_word(view, address, value);
}

static inline Bool view_read_byte(const View* view, Addr address, UChar* byte)
{
   UWord word;
   if (!view_read(view, WORD_BELOW(address), &word))
      return False;
   *byte = ((const UChar*)&word)[address % sizeof word];
   return True;
}
