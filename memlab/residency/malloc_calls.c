// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps the accounts of the program's own allocator while it runs for real.
//
// A block counts from the return of the outermost call that made it, and until the entry of the call that
// frees it: another thread may be given its address before that call returns.

#include "residency/malloc_calls.h"

#include "capture/blocks.h"
#include "capture/callees.h"
#include "capture/hooks.h"
#include "capture/interception.h"
#include "capture/stacks.h"
#include "capture/threads.h"
#include "capture/ticks.h"
#include "platform/system.h"
#include "residency/allocator_memory.h"
#include "residency/stale_words.h"
#include "watch/calls.h"

#include "pub_tool_threadstate.h"

// An index among a function's arguments, or this.
enum { NO_ARGUMENT = -1 };

typedef struct {
   Watcher watcher;
   const EntryPoint* entry;
   Int block, size, count, out;
   Bool clears;
} Function;

typedef struct {
   TableBlock block;
   ThreadId resized_by; // while a realloc of it runs
} MallocBlock;

// What a realloc notes from its entry to its return.
enum { NOTE_KEPT_BYTES, NOTE_IS_COUNTED };

BlockTable malloc_blocks;

static Heap second_heap;
static ThreadId running;
static UInt* open_calls; // by thread
static UInt n_open_reallocs;
static Bool* is_resizing; // by thread
static Bool records_free_stacks;

static UWord argument(const WatchedCall* call, Int index, UWord otherwise)
{
   return index == NO_ARGUMENT ? otherwise : call->arguments[index];
}

ALWAYS_INLINE void forget(TableBlock* block)
{
   if (UNLIKELY(block->size >= STACKS_MIN_SIZE))
      stacks_forget(block->start, block->start + block->size);
   if (UNLIKELY(hidden_any()))
      hidden_forget_mapping(block->start, block->start + block->size);
   block_table_remove(&malloc_blocks, block);
}

ALWAYS_INLINE void release(TableBlock* block)
{
   BlockAccount account = table_block_account(block);
   heap_remove_block(&account);
   forget(block);
}

// A block that is still listed there was freed by a realloc that has yet to return, or by one of a vendor's
// many functions. Looking for one costs a cache miss.
ALWAYS_INLINE BlockAccount enter(Addr start, SizeT size, Site* site)
{
   Bool may_be_listed = n_open_reallocs > 0 || interception.has_vendor_allocator;
   TableBlock* stale = may_be_listed ? block_table_find(&malloc_blocks, start) : NULL;
   if (UNLIKELY(stale))
      release(stale);
   ((MallocBlock*)block_table_add(&malloc_blocks, start, size, site))->resized_by = VG_INVALID_THREADID;
   return block_account(site, start, size);
}

ALWAYS_INLINE Site* site_of(const WatchedCall* call, const Callee* callee)
{
   return UNLIKELY(options.check_unwind) ? site_of_stack_checked(malloc_blocks.heap, callee, call->caller)
                                         : site_of_stack(malloc_blocks.heap, callee, call->caller);
}

ALWAYS_INLINE SizeT requested_size(const WatchedCall* call, const Function* function)
{
   SizeT size = argument(call, function->size, 0) * argument(call, function->count, 1);
   return UNLIKELY(function->entry->flags & ENTRY_WHOLE_PAGES) ? VG_PGROUNDUP(size) : size;
}

static Bool follow_outermost(WatchedCall* call, const WatchedCall* outer)
{
   open_calls[running] += !outer;
   return !outer;
}

static void on_abandoned(const WatchedCall* call)
{
   open_calls[running] -= open_calls[running] > 0;
   is_resizing[running] = False;
}

static void on_allocated(const WatchedCall* call, UWord result)
{
   const Function* function = call->watcher->data;
   open_calls[running]--;
   if (UNLIKELY(function->out != NO_ARGUMENT))
      result = (Int)result == 0 ? *(const Addr*)call->arguments[function->out] : 0;
   if (UNLIKELY(!result))
      return;
   SizeT size =
      UNLIKELY(function->entry->action == ACTION_COPY_STRING) ? VG_(strlen)((const HChar*)result) + 1
                                                              : requested_size(call, function);
   if (function->clears)
      stale_words_clear(result, result + size);
   BlockAccount account = enter(result, size, site_of(call, function->entry->callee));
   heap_add_block(&account);
}

static Bool on_resizing(WatchedCall* call, const WatchedCall* outer)
{
   if (!follow_outermost(call, outer))
      return False;
   Addr start = call->arguments[((const Function*)call->watcher->data)->block];
   MallocBlock* old = start ? (MallocBlock*)block_table_find(&malloc_blocks, start) : NULL;
   call->notes[NOTE_IS_COUNTED] = False;
   call->notes[NOTE_KEPT_BYTES] = start ? ~(SizeT)0 : 0;
   if (old) {
      if (UNLIKELY(blocks_before_release))
         blocks_before_release();
      old->resized_by = running;
      is_resizing[running] = True;
      call->notes[NOTE_IS_COUNTED] = True;
      n_open_reallocs++;
      call->notes[NOTE_KEPT_BYTES] = old->block.size;
   }
   return True;
}

static void replace(const WatchedCall* call, TableBlock* old, Addr start, SizeT size)
{
   const Callee* callee = ((const Function*)call->watcher->data)->entry->callee;
   Site* site = site_of(call, callee);
   // As in massif, a block from an --ignore-fn stays ignored.
   if (old->site->is_ignored) {
      site = site_ignored_twin(site);
      site->is_ignored = True;
   }
   BlockAccount before = table_block_account(old);
   blocks_charge_free(callee, call->caller, old->size);
   forget(old);
   BlockAccount after = enter(start, size, site);
   heap_replace_block(&before, &after);
}

static void on_resized(const WatchedCall* call, UWord result)
{
   const Function* function = call->watcher->data;
   Addr start = call->arguments[function->block];
   SizeT size = requested_size(call, function);
   MallocBlock* old = start ? (MallocBlock*)block_table_find(&malloc_blocks, start) : NULL;
   open_calls[running]--;
   n_open_reallocs -= call->notes[NOTE_IS_COUNTED];
   is_resizing[running] = False;
   if (old && old->resized_by != running)
      old = NULL;
   if (!result) {
      // A product that overflows to 0 is a failure, and keeps the block.
      Bool is_empty = !argument(call, function->size, 0) || !argument(call, function->count, 1);
      if (old && (is_empty || (function->entry->flags & ENTRY_FREES_ON_FAILURE)))
         release(&old->block);
      else if (old)
         old->resized_by = VG_INVALID_THREADID;
      return;
   }
   if (function->clears && call->notes[NOTE_KEPT_BYTES] < size)
      stale_words_clear(result + call->notes[NOTE_KEPT_BYTES], result + size);
   if (old) {
      replace(call, &old->block, result, size);
      return;
   }
   const Callee* callee = function->entry->callee;
   BlockAccount account =
      enter(result, size, site_of(call, start ? callee : callee_for_fresh_realloc(callee)));
   heap_add_block(&account);
}

// An unknown pointer is left to the allocator to judge: glibc itself frees what it has cached.
static void on_free(GuestState* state, const void* data)
{
   TableBlock* block = block_table_find(&malloc_blocks, *cpu_argument(state, 0));
   if (!block)
      return;
   ticks_read(state);
   if (UNLIKELY(blocks_before_release))
      blocks_before_release();
   if (UNLIKELY(records_free_stacks))
      blocks_charge_free(((const EntryPoint*)data)->callee, cpu_caller_frame(state), block->size);
   release(block);
}

static Int index_of(const EntryPoint* entry, HChar letter)
{
   const HChar* found = VG_(strchr)(entry->arguments, letter);
   return found ? (Int)(found - entry->arguments) : NO_ARGUMENT;
}

// A program that learnt of a block's spare bytes could keep pointers there, where no search looks. The
// allocator itself must get the true size, also of a block that it is resizing.
static Addr measure(GuestState* state, const void* data)
{
   const EntryPoint* entry = data;
   const TableBlock* block = block_table_find(&malloc_blocks, *cpu_argument(state, index_of(entry, 'p')));
   if (!block || malloc_calls_is_inside(running))
      return hooks_run_original(state);
   if (entry->action == ACTION_EXPAND)
      return cpu_return(state, *cpu_argument(state, index_of(entry, 's')) <= block->size ? block->start : 0);
   return cpu_return(state, block->size);
}

// It must agree with what the block will measure.
static Addr round_size(GuestState* state, const void* data)
{
   if (malloc_calls_is_inside(running))
      return hooks_run_original(state);
   return cpu_return(state, *cpu_argument(state, 0));
}

static void watch(Addr start, const EntryPoint* entry)
{
   Bool resizes = entry->action == ACTION_RESIZE;
   Function* function = VG_(malloc)("memlab.malloc_function", sizeof(Function));
   *function = (Function){
      .watcher = {resizes ? on_resizing : follow_outermost, resizes ? on_resized : on_allocated, on_abandoned,
         VG_(strlen)(entry->arguments), &malloc_blocks, function},
         .entry = entry, .block = index_of(entry, 'p'), .size = index_of(entry, 's'),
         .count = index_of(entry, 'c'), .out = index_of(entry, 'o'),
         .clears = SET_HAS(options.remedies, REMEDY_CLEAR_BLOCKS) && !(entry->flags & ENTRY_ZEROES) &&
            entry->action != ACTION_COPY_STRING,
      };
   watch_function(start, &function->watcher);
}

static void hook(const FunctionSymbol* symbol, const EntryPoint* entry, Bool is_in_vendor_library)
{
   allocator_memory_note_function(symbol, is_in_vendor_library);
   if (entry->action == ACTION_FREE)
      hooks_observe(symbol->start, on_free, entry);
   else if (entry->action == ACTION_MEASURE || entry->action == ACTION_EXPAND)
      hooks_replace(symbol->start, measure, entry);
   else if (entry->action == ACTION_ROUND_SIZE)
      hooks_replace(symbol->start, round_size, entry);
   else
      watch(symbol->start, entry);
}

void malloc_calls_start(void)
{
   if (options.pages_as_heap)
      heap_start(&second_heap, "malloc");
   block_table_start(&malloc_blocks, options.pages_as_heap ? &second_heap : &main_heap, TABLE_OF_POINTERS,
      sizeof(MallocBlock));
   // glibc's blocks are at least this far apart, and a denser table misses the cache less often.
   malloc_blocks.alignment_bits = __builtin_ctzl(4 * sizeof(Addr));
   open_calls = VG_(calloc)("memlab.malloc_calls", VG_N_THREADS, sizeof *open_calls);
   is_resizing = VG_(calloc)("memlab.malloc_calls", VG_N_THREADS, sizeof *is_resizing);
   records_free_stacks = blocks_record_free_stacks();
   // Frame clearing cannot tell these blocks by their addresses.
   pools_were_used = True;
   interception.hook_instead = hook;
   watch_calls_enable();
}

void malloc_calls_switch_thread(ThreadId tid)
{
   running = tid;
}

Bool malloc_calls_is_inside(ThreadId tid)
{
   return open_calls[tid] > 0;
}

Bool malloc_calls_any_is_resizing(void)
{
   for (ThreadId tid = 1; is_resizing && tid < VG_N_THREADS; tid++)
      if (is_resizing[tid] && thread_of(tid)->is_alive)
         return True;
   return False;
}

void malloc_calls_start_thread(ThreadId tid)
{
   open_calls[tid] = 0;
   is_resizing[tid] = False;
}
