// SPDX-License-Identifier: GPL-2.0-or-later
// Which words of the program's memory may hold pointers: those of the roots, and those of each block.

#pragma once

#include "platform/system.h"
#include "scanning/block_index.h"

typedef void (*RegisterVisitor)(ThreadId tid, const HChar* name, UWord value);

// The program's own allocator, where that runs. Its pointers are to free memory, and are no roots.
typedef struct {
   Bool is_running;
   RangeMap pages; // what it has mapped
   RangeMap state; // its static data
} ProgramAllocator;

extern ProgramAllocator program_allocator;

// No address has higher bits than these, so a program may keep a tag there.
#define SCAN_ADDRESS_BITS ((Addr)((1ULL << 47) - 1))

// Works out what is dead or hidden now. Call it before the others, each time that the program has run.
void scanning_prepare(UInt heuristics);

// The visitor gets word-aligned ranges that are safe to read.
void scan_root_memory(RangeVisitor visit, void* context);
void scan_root_registers(RegisterVisitor visit);
void scan_block_carefully(const Block* block, RangeVisitor visit, void* context);

// The live part of the thread's own stack, with the variables at its top. It needs no preparation.
void scan_thread_stack(ThreadId tid, RangeVisitor visit, void* context);

// Smaller heap blocks than this are read whole, with no questions. 0 if some heap memory is hidden.
extern SizeT scan_plain_block_limit;

ALWAYS_INLINE void scan_block(const Block* block, RangeVisitor visit, void* context)
{
   if (LIKELY(block->size < scan_plain_block_limit && block->id < block_index.n_slot_ids))
      visit(block->start, block->start + VG_ROUNDDN(block->size, sizeof(Addr)), context);
   else
      scan_block_carefully(block, visit, context);
}

// Whether the word is safe to read, and neither dead, hidden nor in a page that was never used.
Bool scan_can_read(Addr word);

static inline Bool scan_read_word(Addr word, UWord* value)
{
   if (!scan_can_read(word))
      return False;
   *value = *(const UWord*)word;
   return True;
}
