// SPDX-License-Identifier: GPL-2.0-or-later
// Clears recycled blocks.

#include "observation/stale_words.h"

#include "platform/cpu.h"
#include "platform/system.h"

// From this size, asking the kernel which pages exist is cheaper than reading them all.
enum { SPARSE_SIZE = 64 << 10, PAGES_AT_ONCE = 1024, LONG_RUN = 256 };

ALWAYS_INLINE void clear_within_page(Addr start, Addr end)
{
   volatile UWord* word = (UWord*)start;
   while (word < (UWord*)end && !*word)
      word++;
   if (end - (Addr)word >= LONG_RUN) {
      cpu_fill((Addr)word, 0, end - (Addr)word);
      return;
   }
   while (word < (UWord*)end)
      *word++ = 0;
}

static NEVER_INLINE void clear_pages(Addr start, Addr end)
{
   UChar is_resident[PAGES_AT_ONCE];
   Bool is_sparse = end - start >= SPARSE_SIZE;
   SizeT length;
   for (Addr chunk = VG_PGROUNDDN(start); chunk < end; chunk += length) {
      length = MIN_OF(VG_PGROUNDUP(end) - chunk, PAGES_AT_ONCE * VKI_PAGE_SIZE);
      Bool is_known = is_sparse && system_residency(chunk, length, is_resident);
      for (SizeT i = 0; i < length / VKI_PAGE_SIZE; i++) {
         Addr page = chunk + i * VKI_PAGE_SIZE;
         if (!is_known || (is_resident[i] & 1))
            clear_within_page(MAX_OF(page, start), MIN_OF(page + VKI_PAGE_SIZE, end));
      }
   }
}

void stale_words_clear(Addr start, Addr end)
{
   start = VG_ROUNDUP(start, sizeof(UWord));
   end = VG_ROUNDDN(end, sizeof(UWord));
   if (start >= end)
      return;
   if (LIKELY(VG_PGROUNDDN(start) == VG_PGROUNDDN(end - 1)))
      clear_within_page(start, end);
   else
      clear_pages(start, end);
}
