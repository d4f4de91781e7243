// SPDX-License-Identifier: GPL-2.0-or-later
// Damages a saved image at random, walks it, checks the form of the result, and repairs it again.
// lint-flags: -Imemlab -D_GNU_SOURCE -Wno-missing-field-initializers
//
// Usage: damaged_heaps IMAGE SEED ROUNDS

#include <sanitizer/asan_interface.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "image/walkers/objects.h"
#include "image/walkers/walk.h"

enum { MAX_DAMAGE = 12 };

typedef struct {
   Region* region;
   SizeT index;
} Page;

typedef struct {
   Page page;
   UChar flags;
   UWord* word; // or NULL
   UWord value;
} Repair;

static Image image;
static VECTOR(Page) pages; // those that are worth damaging
static VECTOR(Repair) repairs;
static Ranges allocator_code;
static ULong state;

static ULong below(ULong limit)
{
   state = state * 6364136223846793005ULL + 1442695040888963407ULL;
   return (state >> 24) % limit;
}

static void* get(FILE* file, void* into, SizeT size)
{
   ASSERT(fread(into, 1, size, file) == size);
   return into;
}

static const HChar* get_text(FILE* file)
{
   SizeT size;
   get(file, &size, sizeof size);
   return size ? get(file, host_alloc(size), size) : NULL;
}

static UWord* words_of(Page page)
{
   return (UWord*)(page.region->bytes + page.index * image.page_size);
}

// To read a page that is not at hand is a fault.
static void get_region(FILE* file, Region* region)
{
   get(file, region, sizeof *region);
   region->path = get_text(file);
   SizeT n_pages = region->pages ? (region->end - region->start) / image.page_size : 0;
   region->pages = n_pages ? get(file, host_alloc(n_pages), n_pages) : NULL;
   region->bytes = mmap(NULL, (n_pages + 1) * image.page_size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
   for (Page page = {region}; page.index < n_pages; page.index++) {
      if (!(region->pages[page.index] & PAGE_AT_HAND))
         continue;
      ASSERT(mprotect(words_of(page), image.page_size, PROT_READ | PROT_WRITE) == 0);
      get(file, words_of(page), image.page_size);
      if (region->is_writable || page.index == 0)
         vector_push(&pages, page);
   }
}

static void load(const HChar* path)
{
   FILE* file = fopen(path, "rb");
   ASSERT(file);
   get(file, &image, sizeof image);
   image.executable = get_text(file);
   SizeT size = image.threads.count * sizeof(ImageThread);
   image.threads.items = get(file, host_alloc(size), size);
   image.regions.items = host_alloc(image.regions.count * sizeof(Region));
   vector_for_each (region, &image.regions)
      get_region(file, region);
   (void)fclose(file);
   LoadedObjects objects = {0};
   objects_list(&image, &objects);
   vector_for_each (object, &objects)
      if (object_symbol(&image, object, "malloc"))
         vector_push(
            &allocator_code, object_allocator_code(&image, object, object_symbol(&image, object, "malloc")));
}

static Page any_page(void)
{
   Page page;
   do
      page = pages.items[below(pages.count)];
   while (!(page.region->pages[page.index] & PAGE_AT_HAND));
   return page;
}

// Most words are zero, and most of the others are the allocator's.
static UWord* any_word(Page page)
{
   SizeT n_words = image.page_size / WORD;
   UWord* word = NULL;
   for (SizeT tries = 0; tries < n_words && !(word && *word); tries++)
      word = words_of(page) + below(n_words);
   return word;
}

static UWord wrong_value(UWord value, Addr address)
{
   const UWord choices[] = {0, ~(UWord)0, value ^ (UWord)1 << below(64), value ^ (UWord)1 << below(12),
      value + 16 * below(9) - 64, *any_word(any_page()), address - 16 * below(2),
      (address - 16 * below(2)) ^ address >> 12, below(1ULL << 39) << below(26), -(16 * below(300)) + 1};
   return choices[below(COUNT_OF(choices))];
}

static void take_away(Page page, UChar flags)
{
   vector_push(&repairs, (Repair){page, page.region->pages[page.index]});
   page.region->pages[page.index] = flags;
   ASAN_POISON_MEMORY_REGION(words_of(page), image.page_size);
}

static void damage(void)
{
   Page page = any_page();
   if (below(8) == 0) {
      take_away(page, below(3) ? PAGE_MISSING : 0);
      return;
   }
   UWord* word = any_word(page);
   vector_push(&repairs, (Repair){page, page.region->pages[page.index], word, *word});
   *word = wrong_value(*word, page.region->start + ((UChar*)word - page.region->bytes));
}

// As if the first thread were somewhere in the allocator.
static void place_thread(ImageThread* thread)
{
   Range code = allocator_code.count ? allocator_code.items[below(allocator_code.count)] : (Range){0, 1};
   Page stack = any_page();
   thread->ip = below(2) ? code.start + below(code.end - code.start) : 0;
   thread->sp = stack.region->start + stack.index * image.page_size + below(image.page_size);
   for (SizeT i = 0; i < MAX_REGISTERS; i++)
      thread->registers[i] = *any_word(any_page());
}

static void repair(void)
{
   while (repairs.count > 0) {
      const Repair* last = &repairs.items[--repairs.count];
      ASAN_UNPOISON_MEMORY_REGION(words_of(last->page), image.page_size);
      last->page.region->pages[last->page.index] = last->flags;
      if (last->word)
         *last->word = last->value;
   }
}

static void check_form(const HeapWalk* walk)
{
   Addr end = 0;
   vector_for_each (block, &walk->live.blocks) {
      ASSERT(block->start >= end && block->size > 0 && block->site == NO_SITE);
      ASSERT(is_all_anonymous(&image, block->start, block->size));
      end = block->start + block->size;
   }
   end = 0;
   vector_for_each (range, &walk->live.allocator_memory) {
      ASSERT(range->start >= end && range->end > range->start);
      end = range->end;
   }
   vector_for_each (arena, &walk->arenas)
      ASSERT(arena->resident_free_bytes <= arena->free_bytes && arena->free_bytes < 1ULL << 40);
   for (SizeT cause = 0; cause < N_UNREAD_CAUSES; cause++)
      ASSERT(walk->unread_bytes[cause] < 1ULL << 40);
}

int main(int argc, char** argv)
{
   ASSERT(argc == 4);
   load(argv[1]);
   state = strtoull(argv[2], NULL, 10);
   ULong counts[2] = {0};
   for (ULong round = strtoull(argv[3], NULL, 10); round > 0; round--) {
      place_thread(image.threads.items);
      for (ULong left = below(4) ? 1 + below(MAX_DAMAGE) : 300; left > 0; left--)
         damage();
      // As a core file that was cut short.
      for (SizeT i = below(10) ? pages.count : below(pages.count); i < pages.count; i++)
         take_away(pages.items[i], PAGE_MISSING);
      HeapWalk walk;
      Bool is_walked = walk_heap(&image, &walk);
      ASSERT(is_walked == !walk.refusal[0]);
      check_form(&walk);
      counts[is_walked]++;
      heap_walk_free(&walk);
      repair();
   }
   printf("%llu %llu\n", counts[True], counts[False]);
   return 0;
}
