// SPDX-License-Identifier: GPL-2.0-or-later
// The address space of memlab's allocator.
//
// Runs are cut from a few big regions, because Valgrind can track only so many mappings. Free runs join
// their free neighbours. Written ones are reused first, and go back to the kernel once they add up.
//
// Holding freed blocks back spreads a program's small blocks over tens of megabytes, and TLB misses then cost
// more than the allocator does. So those have regions of their own, for which we ask for huge pages.

#include "heap/regions.h"

#include "platform/cpu.h"
#include "platform/system.h"

enum {
   REGION_SIZE = sizeof(Addr) == 4 ? 16 << 20 : 64 << 20,
   OWN_MAPPING_SIZE = REGION_SIZE / 2,
   MAX_WRITTEN_FREE_BYTES = 2 << 20,
   SMALL_HEAP_SIZE = 4 << 20, // up to here, huge pages would cost more memory than they save time
   KEPT_REGIONS = 2,
   TOOL_RESERVE = 48 << 20,
   MAX_RESERVE = 1 << 30,
   N_BINS = 128, // by granules; the last holds all the longer runs
   // Unused bytes at both ends of a mapping, so that a small overrun stays harmless.
   MARGIN = GRANULE,
};

Run** regions_leaves[RUN_N_LEAVES];

static RangeMap regions; // to the length of their usable part
static SizeT dense_bytes;
static Run* bins[2][2][N_BINS]; // by is_dense and is_zero
static SizeT written_free_bytes;
static Addr next_hint = CPU_HEAP_HINT;

static void set_granules(Addr start, SizeT length, Run* run)
{
   for (Addr at = start; at < start + length; at += GRANULE) {
      Run*** leaf = &regions_leaves[(ULong)at >> 32];
      if (!*leaf)
         *leaf = host_map(sizeof(Run*) << RUN_LEAF_BITS);
      (*leaf)[(UInt)at >> GRANULE_SHIFT] = run;
   }
}

static Run** bin_of(const Run* run)
{
   return &bins[run->is_dense][run->is_zero][MIN_OF(run->length / GRANULE, N_BINS - 1)];
}

static void set_edges(const Run* run, Run* value)
{
   set_granules(run->start, GRANULE, value);
   set_granules(run->start + run->length - GRANULE, GRANULE, value);
}

// Takes a free run off the books, and gives what it was.
static Run remove_free(Run* run)
{
   Run copy = *run;
   run_list_remove(bin_of(run), run);
   set_edges(run, NULL);
   written_free_bytes -= run->is_zero ? 0 : run->length;
   VG_(free)(run);
   return copy;
}

static void unmap_region(const Run* whole)
{
   Range region = *range_map_find(&regions, whole->start);
   range_map_cut(&regions, region.start, region.end, NULL, NULL);
   system_unmap(region.start, region.end - region.start);
   dense_bytes -= whole->is_dense ? whole->length : 0;
   if (region.end == next_hint)
      next_hint = region.start;
}

static Bool joins(const Run* neighbour, const Run* run)
{
   return neighbour && neighbour->kind == RUN_FREE && neighbour->is_zero == run->is_zero;
}

static Run* add_free(Run range)
{
   Run* below = regions_run_at(range.start - 1);
   Run* above = regions_run_at(range.start + range.length);
   if (joins(above, &range))
      range.length += remove_free(above).length;
   if (joins(below, &range)) {
      range.start = below->start;
      range.length += remove_free(below).length;
   }
   Run* run = VG_(malloc)("memlab.free_run", sizeof(Run));
   *run = range;
   run->kind = RUN_FREE;
   run_list_push(bin_of(run), run);
   set_edges(run, run);
   written_free_bytes += run->is_zero ? 0 : run->length;
   return run;
}

// A region with nothing left in it goes back too, so that its address space can serve anything else.
static void return_free(Run range)
{
   Run* run = add_free(range);
   if (run->length == range_map_find(&regions, run->start)->value && regions.count > KEPT_REGIONS) {
      Run whole = remove_free(run);
      unmap_region(&whole);
   }
}

// Longest first, as that frees the most for each system call.
static void discard_written_runs(SizeT bytes_to_keep)
{
   for (UInt bin = N_BINS - 1; bin > 0; bin--) {
      for (UInt is_dense = 0; is_dense < 2; is_dense++) {
         while (bins[is_dense][False][bin] && written_free_bytes > bytes_to_keep) {
            Run run = remove_free(bins[is_dense][False][bin]);
            system_discard(run.start, run.length);
            run.is_zero = True;
            return_free(run);
         }
      }
   }
}

Bool regions_trim(void)
{
   Bool had_any = written_free_bytes > 0;
   discard_written_runs(0);
   return had_any;
}

static Run* best_fit(Run* const* by_length, SizeT length)
{
   for (SizeT bin = length / GRANULE; bin < N_BINS - 1; bin++)
      if (by_length[bin])
         return by_length[bin];
   Run* best = NULL;
   for (Run* run = by_length[N_BINS - 1]; run; run = run->next)
      if (run->length >= length && (!best || run->length < best->length))
         best = run;
   return best;
}

Bool regions_has_room_for(SizeT length)
{
   Addr start = system_map(0, length);
   if (start)
      system_unmap(start, length);
   return start != 0;
}

// Gives the start of `length` usable bytes, aligned to a granule, or 0.
static Addr map_region(SizeT length, Bool is_dense)
{
   SizeT mapped = VG_PGROUNDUP(length + 3 * (SizeT)MARGIN);
   Addr start = system_map(next_hint, mapped);
   if (!start)
      return 0;
   // When address space runs out, the program's allocation must fail before one of the tool's does. So some
   // space is kept free for the tool's records and its last search, which grow with the number of blocks.
   SizeT dense_after = dense_bytes + (is_dense ? length : 0);
   if (!regions_has_room_for(VG_PGROUNDUP(TOOL_RESERVE + MIN_OF(dense_after, MAX_RESERVE)))) {
      system_unmap(start, mapped);
      return 0;
   }
   dense_bytes = dense_after;
   if (start == next_hint)
      next_hint += mapped;
   range_map_set(&regions, start, start + mapped, length);
   return VG_ROUNDUP(start + MARGIN, GRANULE);
}

static Run* add_region(SizeT length, Bool is_dense)
{
   SizeT plain_length = dense_bytes ? 0 : SMALL_HEAP_SIZE;
   Addr start = map_region(length, is_dense);
   if (!start)
      return NULL;
   if (is_dense && length > plain_length)
      system_prefer_huge_pages(start + plain_length, length - plain_length);
   return add_free((Run){.start = start, .length = length, .is_zero = True, .is_dense = is_dense});
}

static Run* find_free(SizeT length, Bool is_dense)
{
   Run* run = best_fit(bins[is_dense][False], length);
   if (!run)
      run = best_fit(bins[is_dense][True], length);
   if (run)
      return run;

   discard_written_runs(0);
   run = best_fit(bins[is_dense][True], length);
   // Under a limit on address space, a smaller region may still fit, or the other kind may have room.
   for (SizeT size = REGION_SIZE; !run && size > length; size /= 4)
      run = add_region(size, is_dense);
   if (!run)
      run = add_region(length, is_dense);
   return run ? run : best_fit(bins[!is_dense][True], length);
}

Bool regions_take(Run* run, RunKind kind, SizeT length, Bool is_dense)
{
   *run = (Run){.length = length, .kind = kind, .is_zero = True, .is_mapping = length >= OWN_MAPPING_SIZE};
   if (run->is_mapping) {
      run->start = map_region(length, False);
      if (!run->start)
         return False;
   } else {
      Run* found = find_free(length, is_dense);
      if (!found)
         return False;
      Run source = remove_free(found);
      run->start = source.start;
      run->is_zero = source.is_zero;
      run->is_dense = source.is_dense;
      source.start += length;
      source.length -= length;
      if (source.length > 0)
         add_free(source);
   }
   set_granules(run->start, length, run);
   return True;
}

void regions_give_back(Run* run)
{
   set_granules(run->start, run->length, NULL);
   if (run->is_mapping) {
      unmap_region(run);
      return;
   }
   return_free(*run);
   if (written_free_bytes > MAX_WRITTEN_FREE_BYTES)
      discard_written_runs(MAX_WRITTEN_FREE_BYTES / 2);
}

const RangeMap* regions_all(void)
{
   return &regions;
}

Run* regions_next_run(Addr address)
{
   for (const Range* region = range_map_next(&regions, address); region;
        region = range_map_next(&regions, region->end)) {
      for (Addr at = MAX_OF(address, region->start); at < region->end;) {
         Run* run = regions_run_at(at);
         if (run && run->kind != RUN_FREE)
            return run;
         at = run ? run->start + run->length : VG_ROUNDDN(at, GRANULE) + GRANULE;
      }
   }
   return NULL;
}
