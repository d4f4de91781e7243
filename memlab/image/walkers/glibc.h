// SPDX-License-Identifier: GPL-2.0-or-later
// The structures of glibc's malloc, and the steps of its walk.
//
// A chunk starts two words before its block. The first word belongs to the block before, and holds that
// chunk's size only while it is free. The second has the chunk's own size and three flags.

#pragma once

#include "image/walkers/held_words.h"

enum {
   HEADER = 2 * WORD,
   CHUNK_ALIGNMENT = 2 * WORD,
   SMALLEST_CHUNK = 4 * WORD,
   PREVIOUS_IN_USE = 1,
   IS_MAPPED = 2,
   IN_THREAD_ARENA = 4,
   CHUNK_FLAGS = 7,
   N_FAST_BINS = 10,
   N_BINS = 127,
   N_CACHE_BINS = 64,
   HEAP_STRIDE = 1 << 20, // any arena but the main one lies a few words after a multiple of this
   MAY_HAVE_GAPS = 2,     // a flag of an arena
};

typedef struct {
   Int lock, flags;
   UWord has_fast_chunks; // an int and its padding
   Addr fast_bins[N_FAST_BINS];
   Addr top, last_remainder;
   struct {
      Addr first, last;
   } bins[N_BINS];
   UInt bin_map[4];
   Addr next, next_unused;
   SizeT n_threads, system_bytes, most_system_bytes;
} ArenaState;

// The end of malloc's parameters. Their beginning differs between versions.
typedef struct {
   SizeT mapped_bytes, most_mapped_bytes;
   Addr first_break;
   SizeT n_cache_bins, largest_cached, cache_depth, unsorted_limit;
} MallocParameters;

typedef struct {
   UShort counts[N_CACHE_BINS];
   Addr lists[N_CACHE_BINS];
} ThreadCache;

typedef struct {
   Addr address;
   UInt place; // in the survey
   Addr top;
   SizeT system_bytes; // what it has taken from the kernel
   SizeT found_bytes;  // how much of that lies in its areas
   Bool is_locked, may_have_gaps;
} Arena;

// Memory with chunks edge to edge, or one mapped chunk. A main arena that grew with sbrk is one area, though
// others who called sbrk may have memory in it.
typedef struct {
   Range range;
   Addr first_chunk;
   Addr end_of_chunks;
   const Arena* arena; // NULL for a mapped chunk
   UChar* listed;      // a bit for each place of a block, set if it is in a fast bin or a cache; or NULL
} Area;

typedef struct {
   Survey* survey;
   Reader* reader;
   const LoadedObject* object;
   Bool has_masked_links;
   MallocParameters parameters;
   VECTOR(Arena) arenas; // the main arena comes first
   VECTOR(Area) areas;   // in order of address
   HeldWords held;
} Glibc;

static inline SizeT chunk_size(UWord head)
{
   return head & ~(UWord)CHUNK_FLAGS;
}

// Why an arena's records would not add up.
static inline UnreadCause glibc_cause(const Glibc* glibc, const Arena* arena)
{
   return glibc->held.count > 0 || (arena && arena->is_locked) ? UNREAD_CHANGING : UNREAD_DAMAGED;
}

// `object` is libc, or a static program. False after a refusal.
Bool glibc_walk(Survey* survey, const LoadedObject* object);

// Whether a static program has glibc's malloc.
Bool glibc_is_linked_in(const Survey* survey, const LoadedObject* program);

// The steps, in their order.
void glibc_find_areas(Glibc* glibc, Addr main_arena);
void glibc_walk_area(Glibc* glibc, const Area* area);
void glibc_withdraw_cached(Glibc* glibc);

// The anonymous memory that no area has taken.
void glibc_list_unclaimed(const Glibc* glibc, Ranges* unclaimed);

// Finds the first of every `stride`-th address in `starts` from which the main arena's chunks run unbroken to
// the end of a stretch, before `limit`. Gives that stretch, or an empty range.
Range glibc_find_stretch(Glibc* glibc, Range starts, SizeT stride, Addr limit);
