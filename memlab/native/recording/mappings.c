// SPDX-License-Identifier: GPL-2.0-or-later
// The heap of --track=mmap. The kernel allows a process few mappings, so a sorted array holds them.

#include "native/recording/mappings.h"

#include "native/recording/accounts.h"
#include "native/recording/callees.h"
#include "native/recording/event_queue.h"
#include "native/recording/site_table.h"

static struct {
   Mutex mutex;
   Lane* lane;
   VECTOR(LoggedBlock) blocks;
   Stack stack;
} mappings;

void mappings_lock(void)
{
   mutex_lock(&mappings.mutex);
}

void mappings_unlock(void)
{
   mutex_unlock(&mappings.mutex);
}

static Addr end_of(const LoggedBlock* block)
{
   return block->start + block->size;
}

// The index of the lowest block that ends above the address.
static SizeT index_from(Addr address)
{
   SizeT low = 0;
   for (SizeT high = mappings.blocks.count; low < high;) {
      SizeT middle = low + (high - low) / 2;
      if (end_of(&mappings.blocks.items[middle]) <= address)
         low = middle + 1;
      else
         high = middle;
   }
   return low;
}

// Its size is 0 if there is none.
static LoggedBlock block_around(Addr address)
{
   SizeT at = index_from(address);
   Bool is_there = at < mappings.blocks.count && mappings.blocks.items[at].start <= address;
   return is_there ? mappings.blocks.items[at] : (LoggedBlock){0};
}

static void enter(LoggedBlock block)
{
   SizeT at = index_from(block.start);
   vector_push(&mappings.blocks, block);
   LoggedBlock* place = &mappings.blocks.items[at];
   __builtin_memmove(place + 1, place, (mappings.blocks.count - 1 - at) * sizeof block);
   *place = block;
}

static void strike(LoggedBlock block)
{
   SizeT at = index_from(block.start);
   LoggedBlock* place = &mappings.blocks.items[at];
   __builtin_memmove(place, place + 1, (--mappings.blocks.count - at) * sizeof block);
}

// Charges what follows to the calling thread. False if there is no memory.
static Bool begin(void)
{
   const Lane* own = lane_of_this_thread();
   if (own && !mappings.lane) {
      recording_lock();
      mappings.lane = lane_new(HEAP_MMAP);
      recording_unlock();
   }
   Bool must_grow = mappings.blocks.count + 2 >= mappings.blocks.capacity;
   if (!own || !mappings.lane ||
      (must_grow && !memory_is_at_hand(2 * mappings.blocks.count * sizeof(LoggedBlock))))
      return False;
   mappings.lane->totals = &own->thread->totals[HEAP_MMAP];
   return True;
}

static Tally* tally_of_caller(const Callee* callee)
{
   stack_of_caller(this_thread.lane->known.bounds, recorder.depth, &mappings.stack);
   const SiteRecord* site = site_table_intern(callee, SITE_IS_MAPPING, &mappings.stack);
   return site ? lane_tally(mappings.lane, site->record.number) : NULL;
}

static void log_event(const LoggedBlock* old, const LoggedBlock* block)
{
   if (recorder.logs_events)
      event_queue_add(old, block);
}

// Cutting a block leaves up to two pieces. The log shows the first as a resize, and the second as a new
// block.
static void cut(LoggedBlock whole, Range range)
{
   Tally* tally = lane_tally(mappings.lane, whole.site);
   Range gone = {MAX_OF(range.start, whole.start), MIN_OF(range.end, end_of(&whole))};
   LoggedBlock pieces[] = {
      {whole.site, whole.start, gone.start - whole.start}, {whole.site, gone.end, end_of(&whole) - gone.end}};
   strike(whole);
   Int n_pieces = 0;
   for (UInt i = 0; i < COUNT_OF(pieces); i++) {
      if (pieces[i].size > 0) {
         enter(pieces[i]);
         log_event(n_pieces++ == 0 ? &whole : NULL, &pieces[i]);
      }
   }
   if (n_pieces == 0)
      log_event(&whole, NULL);
   if (tally && n_pieces == 0)
      accounts_remove(mappings.lane, tally, whole.start, whole.size);
   else if (tally)
      accounts_adjust(mappings.lane, tally, (Amount){-(ULong)(gone.end - gone.start), n_pieces - 1});
}

static void remove_range(Range range)
{
   for (SizeT at; range.start < range.end && (at = index_from(range.start)) < mappings.blocks.count &&
        mappings.blocks.items[at].start < range.end;)
      cut(mappings.blocks.items[at], range);
}

static const Callee* callee_of(LoggedBlock block)
{
   return all_callees[site_table_get(block.site)->callee];
}

// Mapping over part of a reservation is how programs commit and release it. It stays one block.
static Bool is_inside_reservation(Range range, Bool is_file)
{
   LoggedBlock around = block_around(range.start);
   return around.size > 0 && range.end <= end_of(&around) && callee_of(around) == &callee_mmap &&
      !(is_file && range.start == around.start && range.end == end_of(&around));
}

// `old` may be NULL.
static void add(const LoggedBlock* old, Range range, const Callee* callee)
{
   remove_range(range);
   Tally* old_tally = old ? lane_tally(mappings.lane, old->site) : NULL;
   if (old_tally)
      accounts_remove(mappings.lane, old_tally, old->start, old->size);
   Tally* tally = tally_of_caller(callee);
   if (!tally)
      return;
   LoggedBlock block = {tally->record.number, range.start, range.end - range.start};
   enter(block);
   accounts_add(mappings.lane, tally, block.start, block.size);
   if (old)
      accounts_note_realloc(tally, old->size, block.size);
   log_event(old, &block);
}

void mappings_add(Range range, const Callee* callee)
{
   if (range.start < range.end && begin() && !is_inside_reservation(range, callee == &callee_file_mmap))
      add(NULL, range, callee);
}

void mappings_remove(Range range)
{
   if (begin())
      remove_range(range);
}

void mappings_move(Range from, Range to, Bool is_fixed)
{
   if (!begin())
      return;
   LoggedBlock old = block_around(from.start);
   const Callee* callee = old.size > 0 ? callee_of(old) : &callee_mmap;
   if (to.start != from.start && is_inside_reservation(to, callee == &callee_file_mmap)) {
      remove_range(from);
      return;
   }
   if (to.start != from.start && callee != &callee_file_mmap)
      callee = is_fixed ? &callee_fixed_mmap : &callee_mmap;
   // Resizing a block's last pages resizes the block.
   if (to.start == from.start && old.size > 0 && end_of(&old) == from.end)
      to.start = from.start = old.start;
   Bool is_whole = old.size > 0 && old.start == from.start && end_of(&old) == from.end;
   if (is_whole)
      strike(old);
   else
      remove_range(from);
   add(is_whole ? &old : NULL, to, callee);
}

void mappings_list(Records* records)
{
   if (!records->mapping_heap.name)
      return;
   block_table_start(
      &records->ledger, &records->mappings, &records->mapping_heap, TABLE_OF_MAPPINGS, sizeof(TableBlock));
   vector_for_each (block, &mappings.blocks)
      if (block->site < records->n_sites)
         block_table_add(
            &records->mappings, block->start, block->size, records->ledger.sites.items[block->site]);
}

void mappings_forget(void)
{
   vector_free(&mappings.blocks);
   mappings.lane = NULL;
}
