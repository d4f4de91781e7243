// SPDX-License-Identifier: GPL-2.0-or-later
// Copies the pointers at the fork: the child loses those threads' registers, and reuses or unmaps their
// stacks.

#include "kernel/forked_threads.h"

#include "capture/threads.h"
#include "core/leaks/heuristics.h"
#include "heap/accounts.h"
#include "heap/pools.h"
#include "platform/system.h"
#include "scanning/scanning.h"

#include "pub_tool_threadstate.h"

typedef struct {
   UWord value;
   UInt thread; // its number
   UInt site;   // of the block plus 1, or 0 if the block is not one of memlab's allocator
} Pointer;

// Those from `n_inherited` on are for the latest fork, and count only in its child.
static VECTOR(Pointer) pointers;
static SizeT n_inherited;
static ThreadId forking_thread;

static UInt site_at(UWord value)
{
   Slot slot;
   return allocator_block_around(value & ADDRESS_BITS, &slot) ? slot.record->site + 1 : 0;
}

static void note_pointer(ThreadId tid, const HChar* name, UWord value)
{
   Bool has_other_blocks = pools_were_used || ledger.tables.count > 0;
   UInt site = site_at(value);
   if (tid != forking_thread && (site || (has_other_blocks && value >= VKI_PAGE_SIZE)))
      vector_push(&pointers, (Pointer){value, thread_of(tid)->number, site});
}

static void note_words(Addr start, Addr end, void* tid)
{
   for (const UWord* word = (const UWord*)start; word < (const UWord*)end; word++)
      note_pointer((ThreadId)(UWord)tid, NULL, *word);
}

// The variables of a library that dlopen loaded lie in a block, which the thread's table points to. The child
// frees such blocks when it reuses or unmaps the thread's stack.
static void note_variables_of_libraries(Addr start, Addr end, void* tid)
{
   Slot block;
   for (const UWord* entry = (const UWord*)start; entry < (const UWord*)end; entry++)
      if (allocator_block_at(*entry, &block))
         scan_used_memory(block.start, block.start + slot_block_size(&block), note_words, tid);
}

static void note_stack(Addr start, Addr end, void* tid)
{
   Slot table;
   note_words(start, end, tid);
   for (const UWord* word = (const UWord*)start; word < (const UWord*)end; word++)
      if (allocator_block_at(*word - TLS_TABLE_OFFSET, &table) &&
         system_is_readable(table.start, sizeof(UWord)) &&
         heuristic_fits_table_of_tls(slot_block_size(&table), *(const UWord*)table.start))
         scan_used_memory(*word, table.start + slot_block_size(&table), note_variables_of_libraries, tid);
}

void forked_threads_before_fork(ThreadId tid)
{
   pointers.count = n_inherited;
   if (threads_count_alive() == 1)
      return;
   forking_thread = tid;
   scan_root_registers(note_pointer);
   for (ThreadId other = 1; other < VG_N_THREADS; other++)
      if (other != tid && (thread_of(other)->is_alive || thread_of(other)->is_starting))
         scan_thread_stack(other, note_stack, (void*)(UWord)other);
}

void forked_threads_inherit(ThreadId tid, UWord value)
{
   note_pointer(tid, NULL, value);
}

void forked_threads_in_child(void)
{
   n_inherited = pointers.count;
}

// The child may have freed a block, and have another at its address.
void forked_threads_for_each_held(HeldVisitor visit)
{
   for (SizeT i = 0; i < n_inherited; i++) {
      const Pointer* pointer = &pointers.items[i];
      if (pointer->site == site_at(pointer->value))
         visit(&(Keeper){HEURISTIC_FORKED, NULL, pointer->thread + 1}, pointer->value);
   }
}
