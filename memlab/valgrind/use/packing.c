// SPDX-License-Identifier: GPL-2.0-or-later
// Packs regions in turn while the marks exceed their allowance, as far as the time for that lasts.
//
// Only the kernel knows which cells translated code has written to. They can have grown only by page faults,
// so the count of those tells when to ask.

#include "use/packing.h"

#include "heap/accounts.h"
#include "platform/kernel.h"
#include "platform/page_map.h"
#include "use/packs.h"

enum {
   BYTES_PER_BLOCK = 16,    // of the allowance
   WORKING_BYTES = 1 << 20, // of cells, which the program may always have
   INSTRUCTIONS_PER_POLL = 200000,
   FAULTS_PER_SURVEY = 64,
   FAULTS_PER_CHUNK = 32, // more of them for each chunk that a survey must ask about
   // The program may come back to a region at once. So each may be packed only a few times, enough for
   // filling a buffer and reading it, and further packings must be earned by running.
   FREE_PACKINGS = 3,
   INSTRUCTIONS_PER_PACKING = 1000000,
   // A region that is in use again so soon is busy, and is left alone until the run is twice as long.
   BUSY_SURVEYS = 4,
   LEAST_PAGE_SIZE = 4096,
   SIZE_OF_CELLS = REGION_BYTES / CELL_BYTES * sizeof(Cell), // of a region
};

static ULong instructions_at_poll;
static UWord faults_at_survey;
static ULong n_earned_packings;
static SizeT most_blocks, most_bytes;
static Bool is_stopped;
static UInt n_surveys;
static SizeT hand; // counts through the regions of all chunks

// Notes how much memory the cells and ages of each region take, and gives the sum.
static SizeT survey_chunk(Chunk* chunk)
{
   static UChar pages[sizeof chunk->cells / LEAST_PAGE_SIZE];
   if (!page_map_own_pages((Addr)chunk->cells, sizeof chunk->cells, pages))
      return 0;
   SizeT sum = 0;
   for (SizeT i = 0; i < REGIONS_PER_CHUNK; i++) {
      Region* region = &chunk->regions[i];
      SizeT bytes = 0;
      for (SizeT at = i * SIZE_OF_CELLS; at < (i + 1) * SIZE_OF_CELLS; at += LEAST_PAGE_SIZE)
         bytes += (SizeT)(pages[at / VKI_PAGE_SIZE] & 1) * LEAST_PAGE_SIZE;
      if (cells_have_ages && !region->pack)
         bytes += bytes / sizeof(Cell) * (sizeof(UInt) + sizeof(UChar));
      if (bytes >= SIZE_OF_CELLS / 2 && region->packed_in && n_surveys - region->packed_in <= BUSY_SURVEYS)
         region->busy_until = 2 * ledger.clock.instructions;
      region->open_bytes = bytes;
      sum += bytes;
   }
   return sum;
}

// It is the peak that counts, so the allowance never falls, and follows the marks when they get away.
static SizeT allowance(void)
{
   SizeT blocks = 0;
   vector_for_each (heap, &ledger.heaps)
      blocks += (*heap)->now.live.blocks;
   most_blocks = MAX_OF(most_blocks, blocks);
   return MAX_OF(most_blocks * BYTES_PER_BLOCK, most_bytes);
}

static Bool may_pack(const Region* region)
{
   if (ledger.clock.instructions < region->busy_until)
      return False;
   return region->n_free_packings < FREE_PACKINGS ||
      n_earned_packings < ledger.clock.instructions / INSTRUCTIONS_PER_PACKING;
}

// Packs regions whose cells take at least `least` bytes. Gives what all cells take afterwards.
static SizeT pack_regions(SizeT open_bytes, SizeT allowed, SizeT least)
{
   SizeT n_regions = cells_chunks.count * REGIONS_PER_CHUNK;
   for (SizeT left = n_regions; left > 0 && open_bytes > WORKING_BYTES && open_bytes + packs_bytes > allowed;
        left--) {
      hand = (hand + 1) % n_regions;
      Addr start = cells_chunks.items[hand / REGIONS_PER_CHUNK] + hand % REGIONS_PER_CHUNK * REGION_BYTES;
      Region* region = region_at(start);
      if (region->open_bytes < least || !may_pack(region))
         continue;
      UInt cost = cells_have_ages ? 2 : 1; // ages take as long again
      if (region->n_free_packings < FREE_PACKINGS)
         region->n_free_packings += cost;
      else
         n_earned_packings += cost;
      if (packs_pack(start))
         open_bytes -= region->open_bytes;
      region->open_bytes = 0;
      region->packed_in = n_surveys;
   }
   return open_bytes;
}

static void survey_and_pack(void)
{
   n_surveys++;
   SizeT open_bytes = 0;
   vector_for_each (start, &cells_chunks)
      open_bytes += survey_chunk(cells_chunk_at(*start));
   SizeT allowed = allowance();
   // Each region takes about the same time, so the fullest come first.
   open_bytes = pack_regions(open_bytes, allowed, SIZE_OF_CELLS * 3 / 4);
   open_bytes = pack_regions(open_bytes, allowed, 1);
   most_bytes = MAX_OF(most_bytes, open_bytes + packs_bytes);
}

static UWord count_faults(void)
{
   struct vki_rusage usage;
   return KERNEL(getrusage, VKI_RUSAGE_SELF, &usage) == 0 ? usage.ru_minflt : 0;
}

void packing_keep_up(void)
{
   UWord step = FAULTS_PER_SURVEY + FAULTS_PER_CHUNK * cells_chunks.count;
   if (is_stopped || count_faults() - faults_at_survey < step)
      return;
   survey_and_pack();
   faults_at_survey = count_faults();
}

void packing_poll(void)
{
   if (ledger.clock.instructions - instructions_at_poll < INSTRUCTIONS_PER_POLL)
      return;
   instructions_at_poll = ledger.clock.instructions;
   packing_keep_up();
}

void packing_stop(void)
{
   is_stopped = True;
}
