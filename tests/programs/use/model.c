// SPDX-License-Identifier: GPL-2.0-or-later
// Allocates, resizes, reads, writes and frees at random, and keeps its own note of what became of each byte.
// At each checkpoint it prints the unread, untouched and stale bytes that memlab should find.

#include "memlab.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef MAX_SIZE
#define MAX_SIZE 3000
#endif

enum { N_BLOCKS = 64, GROUP = 4, N_ROUNDS = 5, N_STEPS = 1500 };
enum { NEVER = -1 };

typedef uint8_t Vector __attribute__((vector_size(16), aligned(1)));
typedef uint64_t Loose64 __attribute__((aligned(1)));
typedef uint32_t Loose32 __attribute__((aligned(1)));
typedef uint16_t Loose16 __attribute__((aligned(1)));

static struct Block {
   char* bytes;
   size_t size;
   int born;
   char was_read[MAX_SIZE];
   int touched[MAX_SIZE / GROUP]; // in which round
} blocks[N_BLOCKS];

static int round_now;
static size_t gone_unread, gone_untouched;
static uint32_t seed;
static volatile uint64_t sink;
static volatile Vector vector_sink;
char buffer[MAX_SIZE];

static size_t random_below(size_t limit)
{
   seed = seed * 1664525 + 1013904223;
   return (seed >> 8) % limit;
}

static void note(struct Block* block, size_t at, size_t length, int is_read)
{
   for (size_t i = at; i < at + length; i++) {
      block->was_read[i] = (char)(block->was_read[i] | is_read);
      block->touched[i / GROUP] = round_now;
   }
}

static void resize_model(struct Block* block, size_t size)
{
   for (size_t i = size; i < block->size; i++) {
      gone_unread += !block->was_read[i];
      gone_untouched += block->touched[i / GROUP] == NEVER;
   }
   for (size_t i = block->size; i < size; i++) {
      block->was_read[i] = 0;
      if (i % GROUP == 0)
         block->touched[i / GROUP] = NEVER;
   }
   block->size = size;
   block->born = round_now;
}

static __attribute__((noinline)) void modelled_allocation(struct Block* block)
{
   size_t size = 1 + random_below(random_below(4) ? 100 : MAX_SIZE);
   if (block->bytes && random_below(2)) {
      block->bytes = realloc(block->bytes, size); // NOLINT(bugprone-suspicious-realloc-usage)
   } else {
      resize_model(block, 0);
      free(block->bytes);
      block->bytes = random_below(2) ? malloc(size) : calloc(1, size);
   }
   resize_model(block, size);
}

static void copy(char* to, const char* from, size_t length)
{
#ifdef __i386__ // there glibc's memcpy reads a little more than it copies
   for (size_t i = 0; i < length; i++)
      to[i] = ((const volatile char*)from)[i];
#else
   memcpy(to, from, length);
#endif
}

// NOLINTBEGIN(clang-analyzer-core.uninitialized.Assign)
static void read_once(const char* at, size_t length)
{
   if (length == 1)
      sink = *(const volatile uint8_t*)at;
   else if (length == 2)
      sink = *(const volatile Loose16*)at;
   else if (length == 4)
      sink = *(const volatile Loose32*)at;
   else if (length == 8)
      sink = *(const volatile Loose64*)at;
   else if (length == 16)
      vector_sink = *(const volatile Vector*)at;
   else if (length == 12) // accesses side by side share a mark
      sink = *(const volatile Loose32*)(at + 4) + *(const volatile Loose32*)at +
         *(const volatile Loose32*)(at + 8);
   else
      copy(buffer, at, length);
}
// NOLINTEND(clang-analyzer-core.uninitialized.Assign)

static void write_once(char* at, size_t length)
{
   if (length == 1)
      *(volatile uint8_t*)at = 1;
   else if (length == 2)
      *(volatile Loose16*)at = 1;
   else if (length == 4)
      *(volatile Loose32*)at = 1;
   else if (length == 8)
      *(volatile Loose64*)at = 1;
   else if (length == 16)
      *(volatile Vector*)at = vector_sink;
   else
      copy(at, buffer, length);
}

static void access_block(struct Block* block)
{
   static const size_t lengths[] = {1, 2, 4, 8, 12, 16};
   size_t length = random_below(5) ? lengths[random_below(6)] : 1 + random_below(MAX_SIZE / 15);
   if (length > block->size)
      return;
   size_t at = random_below(block->size - length + 1);
   int is_read = (int)random_below(2);
   if (is_read)
      read_once(block->bytes + at, length);
   else
      write_once(block->bytes + at, length);
   note(block, at, length, is_read);
}

static void print_expected(void)
{
   size_t unread = gone_unread, untouched = gone_untouched, stale = 0;
   for (const struct Block* block = blocks; block < blocks + N_BLOCKS; block++) {
      for (size_t i = 0; i < block->size; i++) {
         int touched = block->touched[i / GROUP];
         unread += !block->was_read[i];
         untouched += touched == NEVER;
         stale += (touched == NEVER ? block->born : touched) < round_now;
      }
   }
   printf("%zu %zu %zu\n", unread, untouched, stale);
}

int main(int argc, char** argv)
{
   seed = argc > 1 ? (uint32_t)strtoul(argv[1], NULL, 10) : 1;
   for (round_now = 0; round_now < N_ROUNDS; round_now++) {
      for (int step = 0; step < N_STEPS; step++) {
         struct Block* block = &blocks[random_below(N_BLOCKS - 8 * round_now)];
         if (!block->bytes || random_below(16) == 0)
            modelled_allocation(block);
         else
            access_block(block);
      }
      print_expected();
      MEMLAB_CHECKPOINT("round");
   }
   return 0;
}
