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
   // How many bytes beyond a block's size the program may use, as malloc_usable_size tells it.
   SizeT (*spare_bytes)(Addr start, const Site* site);
} ProgramAllocator;

extern ProgramAllocator program_allocator;

// Works out what is dead or hidden now. Call it after block_index_build and before the others, each time that
// the program has run. `spent` is more memory to leave out.
void scanning_prepare(const RangeMap* spent);

// The visitor gets word-aligned ranges that are safe to read.
void scan_root_memory(RangeVisitor visit, void* context);
void scan_root_registers(RegisterVisitor visit);
void scan_block(const Block* block, RangeVisitor visit, void* context);

// Any memory, up to the first address that is not mapped.
void scan_range(Addr start, Addr end, RangeVisitor visit, void* context);

// The live part of the thread's own stack, with the variables at its top. It needs no preparation.
void scan_thread_stack(ThreadId tid, RangeVisitor visit, void* context);

// The readable pages of the range that are in use. A visitor of scan_thread_stack may call it.
void scan_used_memory(Addr start, Addr end, RangeVisitor visit, void* context);

// Whether the word is safe to read, and neither dead, hidden nor in a page that was never used.
Bool scan_can_read(Addr word);

static inline Bool scan_read_word(Addr word, UWord* value)
{
   if (!scan_can_read(word))
      return False;
   *value = *(const UWord*)word;
   return True;
}
