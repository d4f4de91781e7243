// SPDX-License-Identifier: GPL-2.0-or-later
// Compares a walk with the workload's table, and never calls the allocator.
// lint-flags: -Imemlab -Wno-missing-field-initializers

#include "checking.h"

#include <fcntl.h>
#include <malloc.h>
#include <stdio.h>
#include <unistd.h>

#include "image/sources/own_process.h"
#include "workload.h"

typedef VECTOR(Addr) Addresses;

static Addresses others;

void expect_block(Addr start)
{
   vector_push(&others, start);
}

void take_image(Image* image, const ImageThread* threads, SizeT n_threads)
{
   *image = (Image){.threads = {(ImageThread*)threads, n_threads}};
   ASSERT(image_of_own_process(image, -1));
}

static Int compare_addresses(const void* a, const void* b)
{
   return COMPARE(*(const Addr*)a, *(const Addr*)b);
}

static Bool is_of_allocator(const HeapWalk* walk, Addr address)
{
   vector_for_each (range, &walk->live.allocator_memory)
      if (address >= range->start && address < range->end)
         return True;
   return False;
}

Comparison compare(const HeapWalk* walk, Bool (*is_excused)(Addr start))
{
   Addresses live = {0};
   vector_for_each (other, &others)
      vector_push(&live, *other);
   for (SizeT i = 0; i < N_SLOTS; i++)
      if (slots[i])
         vector_push(&live, (Addr)slots[i]);
   vector_sort(&live, compare_addresses);
   Comparison result = {live.count};
   const LiveBlock* found = walk->live.blocks.items;
   for (SizeT i = 0, j = 0; i < live.count || j < walk->live.blocks.count;) {
      if (j == walk->live.blocks.count || (i < live.count && live.items[i] < found[j].start)) {
         ++*(is_of_allocator(walk, live.items[i++]) ? &result.missed : &result.unread);
      } else if (i == live.count || found[j].start < live.items[i]) {
         result.invented += !is_excused || !is_excused(found[j].start);
         j++;
      } else {
         // Asking is not safe in the middle of a call.
         result.wrong_size += !is_excused && found[j].size != malloc_usable_size((void*)found[j].start);
         i++, j++;
      }
   }
   vector_free(&live);
   return result;
}

void print_result(const HChar* name, const HeapWalk* walk, Comparison comparison)
{
   ArenaUse all = {0};
   vector_for_each (arena, &walk->arenas) {
      all.live_bytes += arena->live_bytes;
      all.free_bytes += arena->free_bytes;
      all.resident_free_bytes += arena->resident_free_bytes;
   }
   printf(
      "{\"name\": \"%s\", \"allocator\": \"%s\", \"refusal\": \"%s\", \"expected\": %lu, \"invented\": %lu, "
      "\"missed\": %lu, \"unread\": %lu, \"wrong_size\": %lu, \"unread_bytes\": [%llu, %llu, %llu], "
      "\"arenas\": %lu, \"live\": %llu, \"free\": %llu, \"resident_free\": %llu}\n",
      name, walk->allocator, walk->refusal, comparison.expected, comparison.invented, comparison.missed,
      comparison.unread, comparison.wrong_size, walk->unread_bytes[0], walk->unread_bytes[1],
      walk->unread_bytes[2], walk->arenas.count, all.live_bytes, all.free_bytes, all.resident_free_bytes);
}

static void put(Int file, const void* bytes, SizeT size)
{
   ASSERT(size == 0 || write(file, bytes, size) == (Long)size);
}

static void put_text(Int file, const HChar* text)
{
   SizeT size = text ? strlen(text) + 1 : 0;
   put(file, &size, sizeof size);
   put(file, text, size);
}

void save_image(const Image* image, const HChar* path)
{
   Int file = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
   put(file, image, sizeof *image);
   put_text(file, image->executable);
   put(file, image->threads.items, image->threads.count * sizeof(ImageThread));
   vector_for_each (region, &image->regions) {
      put(file, region, sizeof *region);
      put_text(file, region->path);
      SizeT n_pages = region->pages ? (region->end - region->start) / image->page_size : 0;
      put(file, region->pages, n_pages);
      for (SizeT i = 0; i < n_pages; i++)
         if (region->pages[i] & PAGE_AT_HAND)
            put(file, region->bytes + i * image->page_size, image->page_size);
   }
   close(file);
}
