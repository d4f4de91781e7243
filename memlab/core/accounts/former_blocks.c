// SPDX-License-Identifier: GPL-2.0-or-later
// A sparse bitmap of the words of freed pool blocks.

#include "core/accounts/former_blocks.h"

enum { PAGE_WORDS = 8192 };

// Here words go by their numbers, not by their addresses.

static UWord key_of(UWord word)
{
   return word / PAGE_WORDS + 1;
}

static UWord end_in_page(UWord word, UWord end)
{
   return MIN_OF(end, key_of(word) * PAGE_WORDS);
}

static Bool is_set(const ULong* bits, UWord word)
{
   return bits[word % PAGE_WORDS / 64] >> word % 64 & 1;
}

ALWAYS_INLINE void set_bits(ULong* bits, UWord word, UWord end, Bool value)
{
   while (word < end) {
      UWord count = MIN_OF(end - word, 64 - word % 64);
      ULong mask = ~0ULL >> (64 - count) << word % 64;
      ULong* group = &bits[word % PAGE_WORDS / 64];
      *group = value ? *group | mask : *group & ~mask;
      word += count;
   }
}

void former_blocks_add(FormerBlocks* former, Addr start, SizeT size)
{
   UWord end = (start + size) / sizeof(Addr);
   for (UWord word = (start + sizeof(Addr) - 1) / sizeof(Addr); word < end; word = end_in_page(word, end)) {
      ULong* bits = (ULong*)word_map_get(&former->pages, key_of(word));
      if (UNLIKELY(!bits)) {
         bits = host_alloc(PAGE_WORDS / 8);
         *word_map_slot(&former->pages, key_of(word)) = (UWord)bits;
      }
      set_bits(bits, word, end_in_page(word, end), True);
   }
}

void former_blocks_forget(FormerBlocks* former, Addr start, SizeT size)
{
   UWord first = start / sizeof(Addr);
   UWord end = (start + size + sizeof(Addr) - 1) / sizeof(Addr);
   if ((end - first) / PAGE_WORDS < former->pages.capacity) {
      for (UWord word = first; word < end; word = end_in_page(word, end)) {
         ULong* bits = (ULong*)word_map_get(&former->pages, key_of(word));
         if (bits)
            set_bits(bits, word, end_in_page(word, end), False);
      }
      return;
   }
   // The range is huge, such as a reservation of terabytes. Going through the map is quicker than going
   // through the range.
   for (SizeT i = 0; i < former->pages.capacity; i++) {
      const WordMapEntry* page = &former->pages.entries[i];
      if (page->key)
         set_bits((ULong*)page->value, MAX_OF(first, (page->key - 1) * PAGE_WORDS),
            MIN_OF(end, page->key * PAGE_WORDS), False);
   }
}

Bool former_blocks_include(const FormerBlocks* former, Addr address)
{
   UWord word = address / sizeof(Addr);
   const ULong* bits = (const ULong*)word_map_get(&former->pages, key_of(word));
   return bits && is_set(bits, word);
}

void former_blocks_skip(const FormerBlocks* former, Addr start, Addr end, RangeVisitor visit, void* context)
{
   UWord unmarked_from = start / sizeof(Addr);
   UWord last = end / sizeof(Addr);
   for (UWord first = unmarked_from; first < last; first = end_in_page(first, last)) {
      const ULong* bits = (const ULong*)word_map_get(&former->pages, key_of(first));
      for (UWord word = first; bits && word < end_in_page(first, last); word++) {
         if (!is_set(bits, word))
            continue;
         if (unmarked_from < word)
            visit(unmarked_from * sizeof(Addr), word * sizeof(Addr), context);
         unmarked_from = word + 1;
      }
   }
   if (unmarked_from < last)
      visit(unmarked_from * sizeof(Addr), end, context);
}
