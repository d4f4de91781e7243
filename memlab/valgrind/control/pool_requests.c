// SPDX-License-Identifier: GPL-2.0-or-later
// The client requests that describe a program's own allocator. One that makes no sense is an error, and
// changes nothing.

#include "control/pool_requests.h"

#include "capture/blocks.h"
#include "capture/callees.h"
#include "errors/errors.h"
#include "observation/malloc_blocks.h"
#include "setup/feature.h"

#include "valgrind.h"

static Bool check_extent(ThreadId tid, Addr start, SizeT size)
{
   Bool is_sane = size <= ~(SizeT)0 / 2 && start + size >= start;
   if (!is_sane)
      errors_report(tid, ERROR_BAD_POOL, start, "Custom block is bigger than the address space");
   return is_sane;
}

static void add_block(ThreadId tid, Pool* pool, Addr start, SizeT size, SizeT redzone)
{
   if (!start || !check_extent(tid, start, size))
      return;
   const Callee* callee = pool == &malloclike_pool ? &callee_malloclike : &callee_mempool;
   pool_add_block(
      pool, start, size, redzone, site_of_stack_checked(&ledger.main_heap, callee, thread_frame(tid)));
}

// As in memcheck and massif, the request ends a block from malloc too. Gives whether there was one.
static Bool free_heap_block(ThreadId tid, Addr start)
{
   Slot slot;
   MallocBlock* watched = block_table_of_malloc(&ledger) ? malloc_blocks_find(start) : NULL;
   if (!watched && !allocator_block_at(start, &slot))
      return False;
   errors_report(tid, ERROR_MISMATCHED_FREE, start, NULL);
   if (watched)
      malloc_blocks_release(&watched->block);
   else
      blocks_disown(&slot, &callee_malloclike, thread_frame(tid));
   return True;
}

static void free_block(ThreadId tid, Pool* pool, Addr start, SizeT redzone)
{
   CustomBlock* block = pool_find_block(pool, start);
   if (block) {
      blocks_charge_free(block->site->callee, thread_frame(tid), block->size);
      pool_free_block(block, redzone);
   } else if (pool != &malloclike_pool || (start && !free_heap_block(tid, start))) {
      usage_correction.n_frees += pool == &malloclike_pool;
      errors_report(tid, ERROR_INVALID_FREE, start, NULL);
   }
}

static void move_block(CustomBlock* block, Addr start, SizeT size)
{
   Range from = {block->start, block->start + block->size};
   pool_move_block(block, start, size);
   features_notify(block_moved, block->site, from, (Range){start, start + size});
}

static Bool resize_watched_block(TableBlock* block, SizeT old_size, SizeT size)
{
   if (block->size != old_size)
      return False;
   const Heap* heap = block->site->heap;
   Long extra = (Long)heap_overhead(heap, size) - (Long)heap_overhead(heap, old_size);
   heap_adjust(&ledger, block->site, (Long)size - (Long)old_size, 0, extra);
   block->size = size;
   features_notify(block_moved, block->site, (Range){block->start, block->start + old_size},
      (Range){block->start, block->start + size});
   return True;
}

static Bool resize_heap_block(Addr start, SizeT old_size, SizeT size)
{
   MallocBlock* watched = block_table_of_malloc(&ledger) ? malloc_blocks_find(start) : NULL;
   if (watched)
      return resize_watched_block(&watched->block, old_size, size);
   Slot slot;
   if (!allocator_block_at(start, &slot) || slot_block_size(&slot) != old_size ||
      !blocks_resize_in_place(&slot, size))
      return False;
   features_notify(block_moved, ledger.sites.items[slot.record->site], (Range){start, start + old_size},
      (Range){start, start + size});
   return True;
}

static Bool resize_block(ThreadId tid, Addr start, SizeT old_size, SizeT size)
{
   CustomBlock* block = pool_find_block(&malloclike_pool, start);
   if (size == 0 || !check_extent(tid, start, size))
      return False;
   if (!block)
      return resize_heap_block(start, old_size, size);
   if (block->size != old_size)
      return False;
   pool_hide(start + size, start + old_size);
   move_block(block, start, size);
   return True;
}

static void create_pool(ThreadId tid, Addr handle, SizeT redzone, UWord flags)
{
   Bool is_meta = (flags & VALGRIND_MEMPOOL_METAPOOL) != 0;
   Bool frees_inner = (flags & VALGRIND_MEMPOOL_AUTO_FREE) != 0;
   if (pools_find(handle)) {
      errors_report(tid, ERROR_BAD_POOL, handle, "Memory pool created twice");
      return;
   }
   if (frees_inner && !is_meta)
      errors_report(
         tid, ERROR_BAD_POOL, handle, "VALGRIND_MEMPOOL_AUTO_FREE needs VALGRIND_MEMPOOL_METAPOOL");
   pools_create(handle, (UInt)redzone, is_meta || frees_inner, frees_inner);
}

static void move_pool(ThreadId tid, Pool* pool, Addr handle)
{
   if (handle != pool->handle && pools_find(handle))
      errors_report(tid, ERROR_BAD_POOL, handle, "Memory pool moved on to another");
   else
      pools_rename(pool, handle);
}

static void change_chunk(ThreadId tid, Pool* pool, Addr old_start, Addr start, SizeT size)
{
   CustomBlock* block = pool_find_block(pool, old_start);
   if (!block)
      errors_report(tid, ERROR_INVALID_FREE, old_start, NULL);
   else if (check_extent(tid, start, size))
      move_block(block, start, size);
}

static void handle_on_pool(ThreadId tid, const UWord* arguments)
{
   Pool* pool = pools_find(arguments[1]);
   if (!pool)
      errors_report(tid, ERROR_BAD_POOL, arguments[1], NULL);
   else if (arguments[0] == VG_USERREQ__DESTROY_MEMPOOL)
      pools_destroy(pool);
   else if (arguments[0] == VG_USERREQ__MEMPOOL_ALLOC)
      add_block(tid, pool, arguments[2], arguments[3], pool->redzone);
   else if (arguments[0] == VG_USERREQ__MEMPOOL_FREE)
      free_block(tid, pool, arguments[2], pool->redzone);
   else if (arguments[0] == VG_USERREQ__MOVE_MEMPOOL)
      move_pool(tid, pool, arguments[2]);
   else if (arguments[0] == VG_USERREQ__MEMPOOL_CHANGE)
      change_chunk(tid, pool, arguments[2], arguments[3], arguments[4]);
   else if (check_extent(tid, arguments[2], arguments[3]))
      pool_trim(pool, arguments[2], arguments[2] + arguments[3], move_block);
}

static void handle(ThreadId tid, const UWord* arguments, UWord* result)
{
   switch (arguments[0]) {
   case VG_USERREQ__MALLOCLIKE_BLOCK:
      add_block(tid, &malloclike_pool, arguments[1], arguments[2], (UInt)arguments[3]);
      break;
   case VG_USERREQ__FREELIKE_BLOCK:
      free_block(tid, &malloclike_pool, arguments[1], (UInt)arguments[2]);
      break;
   case VG_USERREQ__RESIZEINPLACE_BLOCK:
      if (!resize_block(tid, arguments[1], arguments[2], arguments[3]))
         errors_report(tid, ERROR_INVALID_FREE, arguments[1], NULL);
      break;
   case VG_USERREQ__CREATE_MEMPOOL:
      create_pool(tid, arguments[1], arguments[2], arguments[4]);
      break;
   case VG_USERREQ__MEMPOOL_EXISTS:
      *result = pools_find(arguments[1]) != NULL;
      break;
   default:
      handle_on_pool(tid, arguments);
   }
}

Bool pool_requests_handle(ThreadId tid, const UWord* arguments, UWord* result)
{
   if (arguments[0] < VG_USERREQ__MALLOCLIKE_BLOCK || arguments[0] > VG_USERREQ__RESIZEINPLACE_BLOCK)
      return False;
   // With pages as the heap, such blocks are counted already.
   if (!options.pages_as_heap)
      handle(tid, arguments, result);
   return True;
}
