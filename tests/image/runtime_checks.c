// SPDX-License-Identifier: GPL-2.0-or-later
// Holds the runtime that has no libc to libc's own results.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "image/model/block_list.h"
#include "image/runtime/command_line.h"
#include "image/runtime/runtime.h"

#define CHECK_FORMAT(...)                                 \
   do {                                                   \
      HChar ours[80];                                     \
      HChar theirs[80];                                   \
      text_format(ours, sizeof ours, __VA_ARGS__);        \
      (void)snprintf(theirs, sizeof theirs, __VA_ARGS__); \
      ASSERT_OR_SAY(strcmp(ours, theirs) == 0, ours);     \
   } while (0)

static UInt next_random(void)
{
   static ULong state = 1;
   state = state * 6364136223846793005ULL + 1442695040888963407ULL;
   return state >> 33;
}

static void check_formats(void)
{
   CHECK_FORMAT("%d %d %u %c%% %s", 0, -2147483647 - 1, ~0U, 'x', "text");
   CHECK_FORMAT("%lld %llu %lx %llX", -9223372036854775807LL - 1, ~0ULL, 0xabcUL, 0xDEFULL << 40);
   CHECK_FORMAT("[%5d] [%-5d] [%04u] [%2u] [%*s] [%-*s]", -12, 12, 7U, 12345U, 4, "a", 4, "b");
   CHECK_FORMAT("[%.2s] [%.*s] [%.9s]", "abc", 1, "abc", "abc");
}

static Int compare_keys(const void* a, const void* b)
{
   return COMPARE(*(const UInt*)a, *(const UInt*)b);
}

static void check_sorting(void)
{
   static UInt items[1000][3];
   static UInt expected[1000][3];
   for (UInt count = 0; count <= 1000; count += 1 + count / 3) {
      for (UInt i = 0; i < count; i++) {
         UInt key = next_random() % 300;
         memcpy(items[i], (UInt[]){key, ~key, key * 7}, sizeof items[i]);
      }
      memcpy(expected, items, sizeof items);
      qsort(expected, count, sizeof items[0], compare_keys);
      host_sort(items, count, sizeof items[0], compare_keys);
      ASSERT(memcmp(items, expected, sizeof items) == 0);
   }
}

typedef struct {
   UChar* bytes;
   SizeT size;
   UInt n_claims;
} Held;

static void count_claim(Addr start, Addr end, void* context)
{
   Held* held = context;
   held->n_claims += start <= (Addr)held->bytes && (Addr)held->bytes + held->size <= end;
}

static Bool is_filled(const UChar* bytes, SizeT size, UChar byte)
{
   return size == 0 || (bytes[0] == byte && memcmp(bytes, bytes + 1, size - 1) == 0);
}

static void check_memory(void)
{
   static Held all[64];
   for (UInt step = 0; step < 5000; step++) {
      UChar mark = 1 + next_random() % COUNT_OF(all);
      Held* held = &all[mark - 1];
      SizeT size = 1 + next_random() % (1 << next_random() % 19);
      if (next_random() % 2) {
         ASSERT(is_filled(held->bytes, held->size, mark));
         host_free(held->bytes);
         held->bytes = host_alloc(size);
         ASSERT(is_filled(held->bytes, size, 0));
      } else {
         held->bytes = host_resize(held->bytes, size);
         ASSERT(is_filled(held->bytes, MIN_OF(size, held->size), mark));
      }
      *held = (Held){memset(held->bytes, mark, size), size};
      runtime_visit_own_memory(count_claim, held);
      ASSERT(held->n_claims == 1 && (Addr)held->bytes % 16 == 0);
   }
}

// Sizes and gaps lie on both sides of what fits into a narrow block.
static void check_block_list(Bool size_tells_site)
{
   enum { COUNT = 50000 };
   static const SizeT rare[] = {0, 3, 0xFFFE, 0xFFFF, 0x10000, 0x7FFF8, 0x80000, 1UL << 33};
   static LiveBlock blocks[COUNT];
   Addr next = 0x1001;
   for (UInt i = 0; i < COUNT; i++) {
      SizeT size = next_random() % 500 ? next_random() % 40 * 8 : rare[next_random() % COUNT_OF(rare)];
      blocks[i] = (LiveBlock){next, size, size_tells_site ? MIN_OF(size, 2049) : next_random() % NO_SITE};
      next = ((next + size + 8) & -8UL) + (next_random() % 500 ? 0 : rare[next_random() % COUNT_OF(rare)]);
   }
   BlockList list = block_list_make(blocks, COUNT);
   ASSERT(list.wide.count > 0 && list.wide.count < COUNT / 2 && (list.sites == NULL) == size_tells_site);
   for (UInt i = 0; i < COUNT; i++) {
      Extent block = block_list_at(&list, i);
      ASSERT(block.start == blocks[i].start && block.size == blocks[i].size);
      ASSERT(block_list_site(&list, i, block.size) == blocks[i].site);
   }
   block_list_free(&list);
}

// With an argument, prints its words instead.
int main(int argc, char** argv)
{
   if (argc > 1) {
      Texts words = command_line_split("the text", argv[1]);
      vector_for_each (word, &words)
         printf("%s%c", *word, '\0');
      return 0;
   }
   check_formats();
   check_sorting();
   check_memory();
   check_block_list(True);
   check_block_list(False);
   return 0;
}
