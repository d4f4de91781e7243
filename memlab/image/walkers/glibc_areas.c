// SPDX-License-Identifier: GPL-2.0-or-later
// Finds glibc's arenas and the memory that holds their chunks.
//
// No list has the mapped chunks, or the stretches of a main arena that could not grow in one piece. They are
// found by their headers, and checked against the totals that malloc keeps.

#include "image/walkers/glibc.h"

// Any arena but the main one has heaps, which are aligned to their greatest size.
typedef struct {
   Addr arena, previous;
   SizeT size, accessible_size;
} HeapHeader;

enum {
   // Since 2.35 the header also has the size of a page, and padding.
   LONG_HEAP_HEADER = sizeof(HeapHeader) + CHUNK_ALIGNMENT,
   MAX_ARENAS = 1 << 14,
};

static Arena* arena_at(Glibc* glibc, Addr address)
{
   vector_for_each (arena, &glibc->arenas)
      if (arena->address == address)
         return arena;
   return NULL;
}

// Gives the next one in their ring, or 0 if there is no arena at the address.
static Addr add_arena(Glibc* glibc, Addr address)
{
   ArenaState state;
   if (glibc->arenas.count == MAX_ARENAS || arena_at(glibc, address) ||
      !image_read(glibc->survey->image, address, &state, sizeof state) ||
      state.bins[N_BINS - 1].first != address + offsetof(ArenaState, bins[N_BINS - 1]) - HEADER)
      return 0;
   vector_push(&glibc->arenas,
      (Arena){.address = address,
         .place = survey_add_arena(glibc->survey, "glibc", glibc->arenas.count),
         .top = state.top,
         .system_bytes = state.system_bytes,
         .is_locked = state.lock != 0,
         .may_have_gaps = (state.flags & MAY_HAVE_GAPS) != 0});
   return state.next;
}

// The first heap of an arena has the arena right after its header.
static SizeT heap_header_size(Addr arena)
{
   return arena % HEAP_STRIDE;
}

static Bool read_heap_header(Glibc* glibc, Addr start, HeapHeader* heap)
{
   const Image* image = glibc->survey->image;
   SizeT header_size = heap_header_size(word_at(glibc->reader, start));
   return (header_size == sizeof *heap || header_size == LONG_HEAP_HEADER) &&
      image_read(image, start, heap, sizeof *heap) && heap->size > 0 && heap->size <= heap->accessible_size &&
      (heap->size | heap->accessible_size) % image->page_size == 0 &&
      heap->accessible_size <= (start & -start) && is_all_anonymous(image, start, heap->accessible_size);
}

typedef VECTOR(Addr) Addresses;

static void find_heaps(Glibc* glibc, Addresses* heaps)
{
   HeapHeader heap;
   vector_for_each (region, &glibc->survey->image->regions)
      if (is_anonymous(region) && region->is_writable && region->pages)
         for (Addr at = round_up(region->start, HEAP_STRIDE); at >= region->start && at < region->end;
              at += HEAP_STRIDE)
            if (read_heap_header(glibc, at, &heap))
               vector_push(heaps, at);
}

static void add_heap(Glibc* glibc, Addr start)
{
   HeapHeader heap;
   Arena* arena = read_heap_header(glibc, start, &heap) ? arena_at(glibc, heap.arena) : NULL;
   if (!arena || arena == glibc->arenas.items)
      return;
   Addr first = start + heap_header_size(heap.arena);
   if (first == heap.arena)
      first = round_up(first + sizeof(ArenaState), CHUNK_ALIGNMENT);
   vector_push(&glibc->areas, (Area){{start, start + heap.accessible_size}, first, start + heap.size, arena});
   arena->found_bytes += heap.size;
}

static void find_thread_arenas(Glibc* glibc, Addr main_arena)
{
   Addr next = add_arena(glibc, main_arena);
   while (next && next != main_arena)
      next = add_arena(glibc, next);
   Addresses heaps = {0};
   find_heaps(glibc, &heaps);
   // While the ring is whole, an arena outside it is another libc's, which dlmopen has loaded.
   if (!next)
      vector_for_each (heap, &heaps)
         add_arena(glibc, word_at(glibc->reader, *heap));
   vector_for_each (heap, &heaps)
      add_heap(glibc, *heap);
   vector_free(&heaps);
}

static void add_main_area(Glibc* glibc, Range range)
{
   Arena* arena = glibc->arenas.items;
   if (range.start >= range.end)
      return;
   vector_push(&glibc->areas, (Area){range, range.start, range.end, arena});
   arena->found_bytes += range.end - range.start;
}

static void add_unbroken_main_arena(Glibc* glibc)
{
   const Image* image = glibc->survey->image;
   const Arena* arena = glibc->arenas.items;
   Addr start = glibc->parameters.first_break;
   Addr limit = anonymous_end(image, start);
   Addr end = arena->top + chunk_size(word_at(glibc->reader, arena->top + WORD));
   // A thread that has just moved the top has not yet written its size.
   if (arena->top < start || end <= arena->top || end > limit || end % image->page_size != 0)
      end = start + MIN_OF(arena->system_bytes, limit - start);
   add_main_area(glibc, (Range){round_up(start, CHUNK_ALIGNMENT), end & -(Addr)CHUNK_ALIGNMENT});
}

void glibc_list_unclaimed(const Glibc* glibc, Ranges* unclaimed)
{
   Ranges claimed = {0};
   vector_for_each (region, &glibc->survey->image->regions)
      if (is_anonymous(region) && region->pages)
         vector_push(unclaimed, (Range){region->start, region->end});
   vector_for_each (area, &glibc->areas)
      vector_push(&claimed, area->range);
   ranges_subtract(unclaimed, &claimed);
   vector_free(&claimed);
}

// sbrk has failed at some time, and malloc went on with mmap.
static void find_broken_main_arena(Glibc* glibc)
{
   const Image* image = glibc->survey->image;
   Addr start = round_up(glibc->parameters.first_break, CHUNK_ALIGNMENT);
   const Region* region = image_region_at(image, start);
   Bool is_of_sbrk = region && region->path && text_equals(region->path, "[heap]");
   Addr limit = anonymous_end(image, start);
   Range rest = {start, is_of_sbrk ? region->end : start + 1};
   for (Range found; (found = glibc_find_stretch(glibc, rest, CHUNK_ALIGNMENT, limit)).end;)
      rest.start = found.end;
   add_main_area(glibc, (Range){start, rest.start});

   Ranges unclaimed = {0};
   glibc_list_unclaimed(glibc, &unclaimed);
   vector_for_each (range, &unclaimed)
      for (Range found; (found = glibc_find_stretch(glibc, *range, image->page_size, range->end)).end;
           range->start = found.end)
         add_main_area(glibc, found);
   vector_free(&unclaimed);
}

// The size of the mapping, if the chunk at `offset` says that it lies that far into one; or 0.
static SizeT mapping_size(Glibc* glibc, Addr start, SizeT offset, SizeT room)
{
   UWord head = word_at(glibc->reader, start + offset + WORD);
   SizeT size = offset + chunk_size(head);
   Bool fits = (head & CHUNK_FLAGS) == IS_MAPPED && size > offset + HEADER && size <= room &&
      size % glibc->survey->image->page_size == 0 && word_at(glibc->reader, start + offset) == offset;
   return fits ? size : 0;
}

// memalign writes a second header further in, and leaves the first. realloc then updates only the second,
// and may move the mapping to where the block is no longer aligned to more than a page.
static Range find_mapped_chunk(Glibc* glibc, Addr start, SizeT room)
{
   SizeT page_size = glibc->survey->image->page_size;
   UWord head = word_at(glibc->reader, start + WORD);
   if ((head & (page_size - 1)) != IS_MAPPED || word_at(glibc->reader, start) != 0)
      return (Range){0};
   SizeT first_size = MIN_OF(chunk_size(head), room);
   for (SizeT block = 2 * SMALLEST_CHUNK; block < first_size; block += MIN_OF(block, page_size)) {
      SizeT size = mapping_size(glibc, start, block - HEADER, room);
      if (size)
         return (Range){start + block - HEADER, start + size};
   }
   return (Range){start, start + mapping_size(glibc, start, 0, room)};
}

// Some of these are other memory with the look of a chunk, or are being mapped or unmapped right now.
static void doubt_surplus(Glibc* glibc, SizeT first, ULong surplus)
{
   Area* areas = glibc->areas.items;
   Bool is_one_chunk = False;
   for (SizeT i = first; i < glibc->areas.count; i++)
      is_one_chunk |= areas[i].range.end - areas[i].range.start == surplus;
   SizeT count = first;
   for (SizeT i = first; i < glibc->areas.count; i++) {
      SizeT size = areas[i].range.end - areas[i].range.start;
      if (is_one_chunk ? size == surplus : size < surplus)
         survey_add_unread(glibc->survey, areas[i].range, glibc_cause(glibc, NULL));
      else
         areas[count++] = areas[i];
   }
   glibc->areas.count = count;
}

static void add_shortfall(Glibc* glibc, const Arena* arena, ULong expected, ULong found)
{
   ULong mapped = 0;
   Bool is_any_missing = False;
   if (expected < found + CHUNK_ALIGNMENT)
      return;
   vector_for_each (region, &glibc->survey->image->regions) {
      Range range = {region->start, region->end};
      mapped += range.end - range.start;
      is_any_missing |= is_anonymous(region) && bytes_with_flag(glibc->reader, range, PAGE_MISSING) > 0;
   }
   UnreadCause cause = is_any_missing ? UNREAD_MISSING : glibc_cause(glibc, arena);
   // A total beyond all that is mapped is itself the damage.
   if (expected <= mapped || is_any_missing)
      glibc->survey->walk->unread_bytes[cause] += MIN_OF(expected - found, mapped);
}

static void find_mapped_chunks(Glibc* glibc)
{
   const Image* image = glibc->survey->image;
   SizeT first = glibc->areas.count;
   ULong bytes = 0;
   Ranges unclaimed = {0};
   glibc_list_unclaimed(glibc, &unclaimed);
   vector_for_each (range, &unclaimed) {
      Range rest = {round_up(range->start, image->page_size), range->end};
      for (Span span; next_span(image, &rest, &span);) {
         Addr at = span.start;
         while (at < span.end) {
            Range chunk = find_mapped_chunk(glibc, at, range->end - at);
            if (chunk.start < chunk.end) {
               vector_push(&glibc->areas, (Area){{at, chunk.end}, chunk.start, chunk.end});
               bytes += chunk.end - at;
            }
            at = MAX_OF(at + image->page_size, chunk.end);
         }
         rest.start = at;
      }
   }
   vector_free(&unclaimed);
   if (bytes > glibc->parameters.mapped_bytes)
      doubt_surplus(glibc, first, bytes - glibc->parameters.mapped_bytes);
   add_shortfall(glibc, NULL, glibc->parameters.mapped_bytes, bytes);
}

static Int compare_areas(const void* a, const void* b)
{
   return COMPARE(((const Area*)a)->range.start, ((const Area*)b)->range.start);
}

// Only damage makes areas overlap.
static void sort_areas(Glibc* glibc)
{
   vector_sort(&glibc->areas, compare_areas);
   SizeT count = 0;
   vector_for_each (area, &glibc->areas)
      if (count == 0 || area->range.start >= glibc->areas.items[count - 1].range.end)
         glibc->areas.items[count++] = *area;
   glibc->areas.count = count;
}

void glibc_find_areas(Glibc* glibc, Addr main_arena)
{
   find_thread_arenas(glibc, main_arena);
   if (glibc->arenas.count == 0)
      return;
   if (glibc->arenas.items[0].may_have_gaps)
      find_broken_main_arena(glibc);
   else if (glibc->parameters.first_break)
      add_unbroken_main_arena(glibc);
   if (glibc->parameters.mapped_bytes > 0)
      find_mapped_chunks(glibc);
   vector_for_each (arena, &glibc->arenas)
      add_shortfall(glibc, arena, arena->system_bytes, arena->found_bytes);
   sort_areas(glibc);
}
