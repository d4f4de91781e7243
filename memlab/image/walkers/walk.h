// SPDX-License-Identifier: GPL-2.0-or-later
// Finds the live blocks of an image by reading the structures of its allocators: glibc's malloc and jemalloc.
// A process may use both. The walk calls nothing of libc, so it can run in a snapshot.

#pragma once

#include "image/model/live_blocks.h"

typedef struct {
   const HChar* allocator; // "glibc" or "jemalloc"
   UInt number;            // as the allocator counts; glibc's main arena is 0
   ULong live_bytes, live_blocks;
   ULong free_bytes;          // what it could give out again, with what threads have cached
   ULong resident_free_bytes; // the part of those that counts towards the RSS
} ArenaUse;

typedef enum {
   UNREAD_MISSING,  // the image lacks the pages
   UNREAD_DAMAGED,  // the allocator's records contradict each other
   UNREAD_CHANGING, // a thread was in the middle of changing them
   N_UNREAD_CAUSES
} UnreadCause;

typedef struct {
   // Sizes are the usable ones, and every site is NO_SITE. Memory that could not be walked may hold live
   // blocks, so it is left out of `allocator_memory`: its words are roots.
   LiveBlocks live;
   VECTOR(ArenaUse) arenas; // glibc's mmapped chunks are in none
   ULong unread_bytes[N_UNREAD_CAUSES];
   HChar allocator[64]; // such as "glibc 2.36", or "jemalloc 5.3.0 and glibc 2.36"
   HChar refusal[512];  // a sentence for the user, with no full stop; empty after a walk
} HeapWalk;

// False if an allocator is not known; `refusal` then names it, and the rest is empty. The malloc that
// libmemlab.so defines is passed over.
Bool walk_heap(const Image* image, HeapWalk* walk);

// Whoever takes over `live` zeroes it here first.
void heap_walk_free(HeapWalk* walk);

// Completes "N bytes could not be read, because ...".
const HChar* unread_cause_text(UnreadCause cause);
