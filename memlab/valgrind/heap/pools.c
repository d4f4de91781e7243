// SPDX-License-Identifier: GPL-2.0-or-later
// Memory pools and malloc-like blocks.
//
// A pool chunk inside a heap block borrows its bytes from that block's site, so that the profile names the
// chunk's stack and still counts each byte once. Malloc-like blocks count on top, as they do in massif.

#include "heap/pools.h"

#include "core/support/word_map.h"
#include "heap/allocator.h"
#include "heap/hidden.h"

#include "pub_tool_oset.h"

// From 3.27, memcheck's "total heap usage" has a free for each chunk that a pool frees or trims.
enum { COUNTS_POOL_FREES = VALGRIND_RELEASE >= 327 };

typedef struct Loan {
   Addr heap_block;
   Site* lender; // NULL once the heap block has gone
   SizeT bytes;
   SizeT n_borrowers;
} Loan;

Pool malloclike_pool;
ULong pools_borrowed_bytes;
ULong pools_n_on_heap_blocks;
Bool pools_were_used;

static WordMap pools_by_handle;
static WordMap loans_by_block;
static ULong next_serial;

static Word compare_blocks(const void* key, const void* element)
{
   const CustomBlock* a = key;
   const CustomBlock* b = element;
   return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(b->serial, a->serial);
}

static OSet* blocks_of(Pool* pool)
{
   if (!pool->blocks)
      pool->blocks = VG_(OSetGen_Create)(0, compare_blocks, VG_(malloc), "memlab.pool", VG_(free));
   return pool->blocks;
}

// The map has no room for the key 0, which is a valid handle.
static UWord key_of(Addr handle)
{
   return handle ? handle : ~(UWord)0;
}

static CustomBlock* first_block_from(Pool* pool, Addr start)
{
   VG_(OSetGen_ResetIterAt)(blocks_of(pool), &(CustomBlock){.start = start, .serial = ~0ULL});
   return VG_(OSetGen_Next)(pool->blocks);
}

static void list_blocks(Pool* pool, Addr start, Addr last, CustomBlocks* list)
{
   for (CustomBlock* block = first_block_from(pool, start); block && block->start <= last;
      block = VG_(OSetGen_Next)(pool->blocks))
      vector_push(list, block);
}

static SizeT overhead_of(const CustomBlock* block)
{
   return block->pool == &malloclike_pool ? block->site->heap->admin : 0;
}

void pool_hide(Addr start, Addr end)
{
   if (SET_HAS(options.remedies, REMEDY_FREED_CHUNKS))
      range_map_add(&inaccessible_memory, start, end);
}

static void borrow(CustomBlock* block)
{
   Slot around;
   block->loan = NULL;
   if (block->pool == &malloclike_pool || !allocator_block_around(block->start, &around))
      return;
   Site* lender = ledger.sites.items[around.record->site];
   Loan* loan = (Loan*)word_map_get(&loans_by_block, around.start);
   if (lender->heap != block->site->heap || block->size > slot_block_size(&around) - (loan ? loan->bytes : 0))
      return;
   if (!loan) {
      loan = VG_(malloc)("memlab.loan", sizeof(Loan));
      *loan = (Loan){.heap_block = around.start, .lender = lender};
      *word_map_slot(&loans_by_block, around.start) = (UWord)loan;
   }
   loan->bytes += block->size;
   loan->n_borrowers++;
   pools_borrowed_bytes += block->size;
   block->loan = loan;
   site_change_live(&ledger, lender, -(Long)block->size, 0);
}

static void repay(CustomBlock* block)
{
   Loan* loan = block->loan;
   if (!loan)
      return;
   if (loan->lender) {
      site_change_live(&ledger, loan->lender, (Long)block->size, 0);
      loan->bytes -= block->size;
      pools_borrowed_bytes -= block->size;
   }
   if (--loan->n_borrowers > 0)
      return;
   if (loan->lender)
      word_map_remove(&loans_by_block, loan->heap_block);
   VG_(free)(loan);
}

const Site* pool_block_lender(const CustomBlock* block)
{
   return block->loan ? block->loan->lender : NULL;
}

SizeT pools_cancel_loan(Addr heap_block)
{
   Loan* loan = (Loan*)word_map_get(&loans_by_block, heap_block);
   if (!loan)
      return 0;
   pools_borrowed_bytes -= loan->bytes;
   loan->lender = NULL;
   word_map_remove(&loans_by_block, heap_block);
   return loan->bytes;
}

// Enters the block's extent in the accounts, or with a `sign` of -1 takes it out, as part of a change.
static void charge(CustomBlock* block, Int sign)
{
   Heap* heap = block->site->heap;
   if (sign > 0)
      borrow(block);
   else
      repay(block);
   site_change_live(&ledger, block->site, sign * (Long)block->size, sign);
   heap->now.extra += sign * (Long)overhead_of(block);
   heap->now.time[TIME_BYTES] += block->size + overhead_of(block);
}

Pool* pools_find(Addr handle)
{
   return (Pool*)word_map_get(&pools_by_handle, key_of(handle));
}

Pool* pools_create(Addr handle, SizeT redzone, Bool is_meta, Bool frees_inner)
{
   Pool* pool = VG_(malloc)("memlab.pool", sizeof(Pool));
   *pool = (Pool){.handle = handle, .redzone = redzone, .is_meta = is_meta, .frees_inner = frees_inner};
   *word_map_slot(&pools_by_handle, key_of(handle)) = (UWord)pool;
   return pool;
}

void pools_rename(Pool* pool, Addr handle)
{
   word_map_remove(&pools_by_handle, key_of(pool->handle));
   pool->handle = handle;
   *word_map_slot(&pools_by_handle, key_of(handle)) = (UWord)pool;
}

CustomBlock* pool_find_block(Pool* pool, Addr start)
{
   CustomBlock* block = first_block_from(pool, start);
   return block && block->start == start ? block : NULL;
}

void pool_add_block(Pool* pool, Addr start, SizeT size, SizeT redzone, Site* site)
{
   CustomBlock* block = VG_(OSetGen_AllocNode)(blocks_of(pool), sizeof(CustomBlock));
   *block = (CustomBlock){.start = start, .serial = next_serial++, .size = size, .site = site, .pool = pool};
   VG_(OSetGen_Insert)(pool->blocks, block);
   pools_were_used = True;
   Slot slot;
   block->is_on_heap_block = pool == &malloclike_pool && allocator_block_at(start, &slot);
   pools_n_on_heap_blocks += block->is_on_heap_block;

   heap_begin_change(&ledger, site->heap);
   charge(block, 1);
   site_count_allocation(&ledger, BLOCK_ALLOCATED, site, start, size);
   heap_end_growth(site->heap);

   range_map_cut(&inaccessible_memory, start, start + size, NULL, NULL);
   pool_hide(start - redzone, start);
   pool_hide(start + size, start + size + redzone);
}

static void remove_block(CustomBlock* block, SizeT redzone)
{
   heap_begin_change(&ledger, block->site->heap);
   charge(block, -1);
   site_count_free(&ledger, BLOCK_FREED, block->site, block->start, block->size);
   pool_hide(block->start - redzone, block->start + block->size + redzone);
   pools_n_on_heap_blocks -= block->is_on_heap_block;
   OSet* blocks = block->pool->blocks;
   VG_(OSetGen_FreeNode)(blocks, VG_(OSetGen_Remove)(blocks, block));
}

void pool_free_block(CustomBlock* block, SizeT redzone)
{
   if (block->pool->frees_inner) {
      CustomBlocks inside = {0};
      Addr end = block->start + block->size;
      list_blocks(&malloclike_pool, block->start, end, &inside);
      vector_for_each (inner, &inside) {
         if ((*inner)->start + (*inner)->size <= end) {
            remove_block(*inner, redzone);
            usage_correction.n_frees -= !COUNTS_POOL_FREES;
         }
      }
      vector_free(&inside);
   }
   usage_correction.n_frees += COUNTS_POOL_FREES && block->pool != &malloclike_pool;
   remove_block(block, redzone);
}

void pools_destroy(Pool* pool)
{
   for (CustomBlock* block; (block = first_block_from(pool, 0));)
      remove_block(block, pool->redzone);
   VG_(OSetGen_Destroy)(pool->blocks);
   word_map_remove(&pools_by_handle, key_of(pool->handle));
   VG_(free)(pool);
}

void pool_move_block(CustomBlock* block, Addr start, SizeT size)
{
   heap_begin_change(&ledger, block->site->heap);
   charge(block, -1);
   VG_(OSetGen_Remove)(block->pool->blocks, block);
   block->start = start;
   block->size = size;
   VG_(OSetGen_Insert)(block->pool->blocks, block);
   charge(block, 1);
   heap_end_growth(block->site->heap);
   range_map_cut(&inaccessible_memory, start, start + size, NULL, NULL);
}

void pool_trim(Pool* pool, Addr start, Addr end, void (*clip)(CustomBlock* block, Addr start, SizeT size))
{
   CustomBlocks blocks = {0};
   list_blocks(pool, 0, ~(Addr)0, &blocks);
   vector_for_each (item, &blocks) {
      CustomBlock* block = *item;
      Addr block_end = block->start + block->size;
      if (block->start >= end || MAX_OF(block_end, block->start + 1) <= start) {
         remove_block(block, pool->redzone);
         usage_correction.n_frees += COUNTS_POOL_FREES;
      } else if (block->start < start || block_end > end) {
         pool_hide(block->start, start);
         pool_hide(end, block_end);
         Addr kept = MAX_OF(block->start, start);
         clip(block, kept, MIN_OF(block_end, end) - kept);
         usage_correction.n_frees += COUNTS_POOL_FREES;
      }
   }
   vector_free(&blocks);
}

CustomBlocks pools_all_blocks(void)
{
   CustomBlocks blocks = {0};
   list_blocks(&malloclike_pool, 0, ~(Addr)0, &blocks);
   for (SizeT i = 0; i < pools_by_handle.capacity; i++)
      if (pools_by_handle.entries[i].key)
         list_blocks((Pool*)pools_by_handle.entries[i].value, 0, ~(Addr)0, &blocks);
   return blocks;
}
