// SPDX-License-Identifier: GPL-2.0-or-later
// Random calls of the allocator.

#include "workload.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>

// The size of glibc's thread cache, which a block of zeros must not be taken for.
enum { LOOK_ALIKE = 128 + 64 * sizeof(void*) };

void* slots[N_SLOTS];

uint64_t next_random(uint64_t* state)
{
   *state = *state * 6364136223846793005ULL + 1442695040888963407ULL;
   return *state >> 33;
}

static size_t random_size(Worker* worker)
{
   uint64_t kind = next_random(&worker->random) % 1000;
   size_t limit = kind < 600 ? 128 : kind < 900 ? 1100 : kind < 985 ? 20000 : kind < 997 ? 120000 : 3000000;
   return 1 + next_random(&worker->random) % (worker->is_plain && limit > 200000 ? 200000 : limit);
}

// Some blocks keep what the allocator left in them, and some get words that look like its headers.
static void* fill(Worker* worker, size_t* block, size_t size)
{
   static const size_t words[] = {0, 0x21, 0x31, 0x1002, 0x291};
   uint64_t kind = worker->is_plain ? 7 : next_random(&worker->random) % 8;
   for (size_t i = 0; kind < 5 && i < size / sizeof *block && i < 1100; i++)
      block[i] = i % 2 ? words[kind] : 0;
   return block;
}

static void* allocate(Worker* worker)
{
   size_t size = random_size(worker);
   uint64_t kind = next_random(&worker->random) % 100;
   if (kind < 1)
      return calloc(1, LOOK_ALIKE);
   if (kind < 10)
      return calloc(1, size);
   if (kind < 18)
      return fill(worker, memalign((size_t)32 << next_random(&worker->random) % 12, size), size);
   if (kind < 40 && worker->jemalloc_flags)
      return fill(worker, mallocx(size, worker->jemalloc_flags), size);
   return fill(worker, malloc(size), size);
}

static void* take(size_t slot)
{
   return __atomic_exchange_n(&slots[slot], NULL, __ATOMIC_ACQ_REL);
}

void make_call(Worker* worker)
{
   size_t slot = next_random(&worker->random) % worker->n_slots;
   uint64_t kind = next_random(&worker->random) % 1000;
   void* block = take(slot);
   if (!block) {
      block = allocate(worker);
   } else if (kind < 200) {
      block = realloc(block, random_size(worker));
   } else if (kind < 400 && worker->jemalloc_flags) {
      dallocx(block, worker->jemalloc_flags & 0xfff00);
      return;
   } else {
      free(block);
      // A burst overflows the caches.
      for (size_t i = 0; kind >= 995 && i < 100; i++)
         free(take((slot + i) % worker->n_slots));
      return;
   }
   free(__atomic_exchange_n(&slots[slot], block, __ATOMIC_ACQ_REL));
}
