// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps the accounts of the program's own allocator while it runs for real.
//
// A block counts from the return of the outermost call that made it, and until the entry of the call that
// frees it: another thread may be given its address before that call returns.

#include "observation/malloc_calls.h"

#include "capture/blocks.h"
#include "capture/callees.h"
#include "capture/hooks.h"
#include "capture/threads.h"
#include "capture/ticks.h"
#include "observation/stale_words.h"
#include "platform/system.h"

#include "pub_tool_threadstate.h"

// Stands in for the index of an argument that the function does not have.
enum { NO_ARGUMENT = -1 };

// jemalloc's flags have the logarithm of the alignment at the bottom, and the arena's number plus 1 at the
// top.
enum { JEMALLOC_ALIGNMENT_BITS = 0x3F, JEMALLOC_ARENA_SHIFT = 20 };

typedef struct {
   Watcher watcher;
   const EntryPoint* entry;
   Vendor vendor;
   Int block, size, count, out, flags, heap, granted, extra, buffer;
   Bool clears;
} Function;

// What a realloc notes from its entry to its return.
enum { NOTE_KEPT_BYTES, NOTE_IS_COUNTED, NOTE_BLOCK };

static ThreadId running;
static UInt* open_calls; // by thread
static UInt n_open_reallocs;
static Bool* is_resizing; // by thread
static Bool records_free_stacks;
static Bool has_promised; // the program has asked what a request would get

void (*malloc_calls_on_resizing_changed)(ThreadId tid);

static void set_resizing(Bool value)
{
   is_resizing[running] = value;
   if (UNLIKELY(malloc_calls_on_resizing_changed))
      malloc_calls_on_resizing_changed(running);
}

static UWord argument(const WatchedCall* call, Int index, UWord otherwise)
{
   return index == NO_ARGUMENT ? otherwise : call->arguments[index];
}

static UInt log_alignment(const WatchedCall* call)
{
   return argument(call, ((const Function*)call->watcher->data)->flags, 0) & JEMALLOC_ALIGNMENT_BITS;
}

static Arena* arena_of(const WatchedCall* call)
{
   const Function* function = call->watcher->data;
   UInt number = (UInt)argument(call, function->flags, 0) >> JEMALLOC_ARENA_SHIFT;
   if (number)
      return arenas_numbered(number - 1);
   if (function->heap != NO_ARGUMENT)
      return arenas_find(call->arguments[function->heap]);
   return arenas_default(running, function->vendor);
}

static void note_vendors_details(const WatchedCall* call, MallocBlock* block)
{
   const Function* function = call->watcher->data;
   const SizeT* granted = (const SizeT*)argument(call, function->granted, 0);
   if (has_promised)
      block->spare = malloc_blocks_promised_spare(block->block.size, log_alignment(call));
   if (granted)
      malloc_blocks_grant(block, *granted, function->clears);
   Arena* arena = arena_of(call);
   if (arena)
      arenas_move_block(block->block.start, arena);
}

// The table may still have an old block at this address: one that a running realloc has freed, or that a
// vendor's unwatched function has. Looking costs a cache miss, so it is done only if either can be the case.
ALWAYS_INLINE BlockAccount enter(const WatchedCall* call, Addr start, SizeT size, Site* site)
{
   Bool may_be_listed = n_open_reallocs > 0 || interception.has_vendor_allocator;
   TableBlock* stale = may_be_listed ? block_table_find(&malloc_blocks, start) : NULL;
   if (UNLIKELY(stale))
      malloc_blocks_release(stale);
   MallocBlock* block = (MallocBlock*)block_table_add(&malloc_blocks, start, size, site);
   block->resized_by = VG_INVALID_THREADID;
   block->spare = 0;
   if (((const Function*)call->watcher->data)->vendor)
      note_vendors_details(call, block);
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

// The block that the call has made, or 0.
ALWAYS_INLINE Addr block_made(const WatchedCall* call, const Function* function, UWord result)
{
   if (UNLIKELY(function->out != NO_ARGUMENT))
      return (Int)result == 0 ? *(const Addr*)call->arguments[function->out] : 0;
   return UNLIKELY(argument(call, function->buffer, 0)) ? 0 : result;
}

Bool malloc_calls_enter(WatchedCall* call, const WatchedCall* outer)
{
   open_calls[running] += !outer;
   return !outer;
}

void malloc_calls_leave(const WatchedCall* call)
{
   open_calls[running] -= open_calls[running] > 0;
   set_resizing(False);
}

static void on_allocated(const WatchedCall* call, UWord result)
{
   const Function* function = call->watcher->data;
   open_calls[running]--;
   Addr start = block_made(call, function, result);
   if (UNLIKELY(!start))
      return;
   SizeT size = UNLIKELY(function->entry->action == ACTION_COPY_STRING) ? VG_(strlen)((const HChar*)start) + 1
                                                                        : requested_size(call, function);
   if (function->clears)
      stale_words_clear(start, start + size);
   BlockAccount account = enter(call, start, size, site_of(call, function->entry->callee));
   heap_add_block(&ledger, &account);
}

static Addr block_given(const WatchedCall* call, const Function* function)
{
   if (function->block != NO_ARGUMENT)
      return call->arguments[function->block];
   Addr place = call->arguments[function->out];
   return system_is_readable(place, sizeof(Addr)) ? *(const Addr*)place : 0;
}

static Bool on_resizing(WatchedCall* call, const WatchedCall* outer)
{
   if (!malloc_calls_enter(call, outer))
      return False;
   Addr start = block_given(call, call->watcher->data);
   MallocBlock* old = start ? malloc_blocks_find(start) : NULL;
   call->notes[NOTE_BLOCK] = start;
   call->notes[NOTE_IS_COUNTED] = False;
   call->notes[NOTE_KEPT_BYTES] = start ? ~(SizeT)0 : 0;
   if (old) {
      if (UNLIKELY(blocks_before_release))
         blocks_before_release();
      old->resized_by = running;
      set_resizing(True);
      call->notes[NOTE_IS_COUNTED] = True;
      n_open_reallocs++;
      call->notes[NOTE_KEPT_BYTES] = old->block.size + malloc_blocks_spare(start, old->block.site);
   }
   return True;
}

// Gives the block that the call was to resize, if that is still listed.
static MallocBlock* end_resizing(const WatchedCall* call)
{
   MallocBlock* old = call->notes[NOTE_BLOCK] ? malloc_blocks_find(call->notes[NOTE_BLOCK]) : NULL;
   malloc_calls_leave(call);
   n_open_reallocs -= call->notes[NOTE_IS_COUNTED];
   if (!old || old->resized_by != running)
      return NULL;
   old->resized_by = VG_INVALID_THREADID;
   return old;
}

static void clear_new_part(const WatchedCall* call, Addr start, SizeT size)
{
   if (((const Function*)call->watcher->data)->clears && call->notes[NOTE_KEPT_BYTES] < size)
      stale_words_clear(start + call->notes[NOTE_KEPT_BYTES], start + size);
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
   Arena* arena = (Arena*)word_map_get(&arenas_by_block, old->start);
   blocks_charge_free(callee, call->caller, old->size);
   malloc_blocks_forget(old);
   BlockAccount after = enter(call, start, size, site);
   // A block that has not moved stays in its arena, whichever the call named.
   if (start == before.start)
      arenas_move_block(start, arena);
   heap_replace_block(&ledger, &before, &after);
}

static void on_resized(const WatchedCall* call, UWord result)
{
   const Function* function = call->watcher->data;
   MallocBlock* old = end_resizing(call);
   Addr start = block_made(call, function, result);
   SizeT size = requested_size(call, function);
   if (!start) {
      // A product that overflows to 0 is a failure, and keeps the block.
      Bool is_empty = !argument(call, function->size, 0) || !argument(call, function->count, 1);
      if (old && (is_empty || (function->entry->flags & ENTRY_FREES_ON_FAILURE)))
         malloc_blocks_release(&old->block);
      return;
   }
   clear_new_part(call, start, size);
   if (old) {
      replace(call, &old->block, start, size);
      return;
   }
   const Callee* callee = function->entry->callee;
   Site* site = site_of(call, call->notes[NOTE_BLOCK] ? callee : callee_for_fresh_realloc(callee));
   BlockAccount account = enter(call, start, size, site);
   heap_add_block(&ledger, &account);
}

static void on_expanded(const WatchedCall* call, UWord result)
{
   const Function* function = call->watcher->data;
   MallocBlock* old = end_resizing(call);
   if (!old || !result)
      return;
   Addr start = old->block.start;
   SizeT size = requested_size(call, function);
   SizeT usable =
      function->entry->action == ACTION_EXPAND_UP_TO ? result : MAX_OF(size, call->notes[NOTE_KEPT_BYTES]);
   clear_new_part(call, start, usable);
   if (usable >= size)
      replace(call, &old->block, start, size + MIN_OF(usable - size, argument(call, function->extra, 0)));
   malloc_blocks_grant(malloc_blocks_find(start), usable, False);
}

static void on_measured(const WatchedCall* call, UWord usable)
{
   const Function* function = call->watcher->data;
   open_calls[running]--;
   MallocBlock* block = malloc_blocks_find(call->arguments[function->block]);
   if (!block)
      return;
   if (has_promised)
      block->spare = malloc_blocks_spare(block->block.start, block->block.site);
   malloc_blocks_grant(block, usable, function->clears);
}

static void on_rounded(const WatchedCall* call, UWord usable)
{
   open_calls[running]--;
   has_promised = True;
   malloc_blocks_promise(requested_size(call, call->watcher->data), log_alignment(call), usable);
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
   malloc_blocks_release(block);
}

static Int index_of(const EntryPoint* entry, const HChar* letters)
{
   SizeT index = VG_(strcspn)(entry->arguments, letters);
   return entry->arguments[index] ? (Int)index : NO_ARGUMENT;
}

static void watch(const AllocatorFunction* real, Bool (*on_entry)(WatchedCall*, const WatchedCall*),
   void (*on_return)(const WatchedCall*, UWord))
{
   const EntryPoint* entry = real->entry;
   Function* function = VG_(malloc)("memlab.malloc_function", sizeof(Function));
   *function = (Function){
      .watcher = {on_entry, on_return, malloc_calls_leave,
         VG_(strlen)(entry->arguments), &malloc_blocks, function},
         .entry = entry, .vendor = real->vendor, .block = index_of(entry, "p"), .size = index_of(entry, "s"),
         .count = index_of(entry, "c"), .out = index_of(entry, "oP"), .flags = index_of(entry, "j"),
         .heap = index_of(entry, "h"), .granted = index_of(entry, "g"), .extra = index_of(entry, "x"),
         .buffer = index_of(entry, "r"),
         .clears = SET_HAS(options.remedies, REMEDY_CLEAR_BLOCKS) && !(entry->flags & ENTRY_ZEROES) &&
            entry->action != ACTION_COPY_STRING,
      };
   watch_function(real->symbol.start, &function->watcher);
}

void malloc_calls_watch(const AllocatorFunction* function)
{
   switch (function->entry->action) {
   case ACTION_ALLOCATE:
   case ACTION_COPY_STRING:
      watch(function, malloc_calls_enter, on_allocated);
      break;
   case ACTION_RESIZE:
      watch(function, on_resizing, on_resized);
      break;
   case ACTION_EXPAND:
   case ACTION_EXPAND_UP_TO:
      watch(function, on_resizing, on_expanded);
      break;
   case ACTION_MEASURE:
      watch(function, malloc_calls_enter, on_measured);
      break;
   case ACTION_ROUND_SIZE:
      watch(function, malloc_calls_enter, on_rounded);
      break;
   case ACTION_FREE:
      hooks_observe(function->symbol.start, on_free, function->entry);
      break;
   case ACTION_CONTROL:
      arenas_watch(function->symbol.start, function->entry->symbol);
      break;
   case ACTION_REPORT:
      break;
   }
}

void malloc_calls_start(void)
{
   malloc_blocks_start();
   arenas_start();
   open_calls = VG_(calloc)("memlab.malloc_calls", VG_N_THREADS, sizeof *open_calls);
   is_resizing = VG_(calloc)("memlab.malloc_calls", VG_N_THREADS, sizeof *is_resizing);
   records_free_stacks = blocks_record_free_stacks();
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

Bool malloc_calls_is_resizing(ThreadId tid)
{
   return is_resizing && is_resizing[tid];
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
   arenas_start_thread(tid);
}
