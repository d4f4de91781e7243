// SPDX-License-Identifier: GPL-2.0-or-later
// Reads an image word by word. It remembers the last region, so that a walk seldom has to search for one.

#pragma once

#include "image/model/ranges.h"

enum { WORD = sizeof(UWord) };

typedef struct {
   const Image* image;
   const Region* recent;
} Reader;

static inline const Region* reader_region(Reader* reader, Addr address)
{
   const Region* region = reader->recent;
   if (LIKELY(region && address >= region->start && address < region->end))
      return region;
   return reader->recent = image_region_at(reader->image, address);
}

// Private memory of no file, which is where allocators keep their heaps.
static inline Bool is_anonymous(const Region* region)
{
   const HChar* path = region->path;
   return !region->is_shared && (!path || path[0] != '/' || text_starts_with(path, "/anon_hugepage"));
}

// A core file need not keep its contents aligned.
static inline UWord word_of(const UChar* bytes)
{
   UWord value;
   __builtin_memcpy(&value, bytes, WORD);
   return value;
}

// False if the address is not aligned, or the word is unknown.
static inline Bool read_word(Reader* reader, Addr address, UWord* value)
{
   const Region* region = reader_region(reader, address);
   *value = 0;
   if (UNLIKELY(!region || address % WORD != 0))
      return False;
   UChar page = region_page(reader->image, region, address);
   if (UNLIKELY(!(page & PAGE_AT_HAND)))
      return !(page & PAGE_MISSING) && is_anonymous(region);
   *value = word_of(region->bytes + (address - region->start));
   return True;
}

// A hint to the CPU, which is harmless for any page.
static inline void reader_prefetch(const Reader* reader, Addr address)
{
   const Region* region = reader->recent;
   if (region && region->bytes && address >= region->start && address < region->end)
      __builtin_prefetch(region->bytes + (address - region->start));
}

// 0 if it is unknown.
static inline UWord word_at(Reader* reader, Addr address)
{
   UWord value;
   read_word(reader, address, &value);
   return value;
}

static inline Bool range_has(Range range, Addr address)
{
   return address >= range.start && address < range.end;
}

static inline Addr round_up(Addr address, SizeT alignment)
{
   return (address + alignment - 1) & -alignment;
}

typedef struct {
   Addr start, end;
   const UChar* bytes;
} Span;

// Gives the next run of pages that are at hand, and moves the start of `rest` past it. False if there is
// none.
Bool next_span(const Image* image, Range* rest, Span* span);

// The address of the first such bytes in the range, or 0.
Addr find_bytes(const Image* image, Range range, const void* bytes, SizeT length);

// Where the anonymous mappings that follow each other from `start` end. That is `start` if there is none.
Addr anonymous_end(const Image* image, Addr start);

// Whether the range lies in anonymous mappings.
Bool is_all_anonymous(const Image* image, Addr start, SizeT size);

// How many bytes of the range lie in pages that have the flag.
ULong bytes_with_flag(Reader* reader, Range range, UChar flag);

// Takes `holes` out of `ranges`. It settles both.
void ranges_subtract(Ranges* ranges, Ranges* holes);
