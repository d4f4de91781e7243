// SPDX-License-Identifier: GPL-2.0-or-later
// Runs glibc's vectorised memcpy, memcmp, strlen and their kin natively.
//
// A fault in one of these helpers is the program's: the core delivers it with the registers as they were at
// the function's entry. A handler that returns makes the whole call again, so each must be repeatable, and
// must touch no page that the real function would not.

#include "capture/string_functions.h"

#include "capture/hooks.h"
#include "capture/objects.h"
#include "options.h"

#include "pub_tool_seqmatch.h"
#include "pub_tool_vki.h"

typedef UWord __attribute__((aligned(1))) LooseWord;

enum { WORD = sizeof(UWord), SHORT_LENGTH = 256 };

static Bool keeps_real;

ALWAYS_INLINE Bool has_zero_byte(UWord word)
{
   const UWord ones = ~(UWord)0 / 0xFF;
   return ((word - ones) & ~word & ones << 7) != 0;
}

ALWAYS_INLINE Bool word_is_in_one_page(const UChar* at)
{
   return (Addr)at % VKI_PAGE_SIZE <= VKI_PAGE_SIZE - WORD;
}

// For two words that differ, on a little-endian CPU.
ALWAYS_INLINE Word first_difference(UWord a, UWord b)
{
   UInt shift = __builtin_ctzl(a ^ b) & ~7U;
   return (Word)(a >> shift & 0xFF) - (Word)(b >> shift & 0xFF);
}

static Addr compare_memory(GuestState* state, const void* data)
{
   const UChar* a = (const UChar*)*cpu_argument(state, 0);
   const UChar* b = (const UChar*)*cpu_argument(state, 1);
   SizeT length = *cpu_argument(state, 2);
   SizeT at = 0;
   for (; length - at >= WORD; at += WORD)
      if (*(const LooseWord*)(a + at) != *(const LooseWord*)(b + at))
         return cpu_return(state, first_difference(*(const LooseWord*)(a + at), *(const LooseWord*)(b + at)));
   while (at < length && a[at] == b[at])
      at++;
   return cpu_return(state, at < length ? a[at] - b[at] : 0);
}

static Addr compare_strings(GuestState* state, const void* data)
{
   const UChar* a = (const UChar*)*cpu_argument(state, 0);
   const UChar* b = (const UChar*)*cpu_argument(state, 1);
   while (word_is_in_one_page(a) && word_is_in_one_page(b) && *(const LooseWord*)a == *(const LooseWord*)b &&
      !has_zero_byte(*(const LooseWord*)a)) {
      a += WORD;
      b += WORD;
   }
   for (; *a && *a == *b; a++)
      b++;
   return cpu_return(state, *a - *b);
}

static Addr measure_string(GuestState* state, const void* data)
{
   const UChar* start = (const UChar*)*cpu_argument(state, 0);
   const UChar* at = start;
   while ((Addr)at % WORD != 0 && *at)
      at++;
   while ((Addr)at % WORD == 0 && !has_zero_byte(*(const UWord*)at))
      at += WORD;
   while (*at)
      at++;
   return cpu_return(state, at - start);
}

// This spoils its source and could not be made again, so any fault must come before the first change.
static void move_overlapping(Addr to, Addr from, SizeT length)
{
   for (SizeT at = 0; at < length; at += VKI_PAGE_SIZE - (from + at) % VKI_PAGE_SIZE)
      (void)*(const volatile UChar*)(from + at);
   for (SizeT at = 0; at < length; at += VKI_PAGE_SIZE - (to + at) % VKI_PAGE_SIZE)
      *(volatile UChar*)(to + at) = *(const volatile UChar*)(to + at);

   SizeT n_words = length / WORD;
   if (to < from) {
      for (SizeT i = 0; i < n_words; i++)
         ((LooseWord*)to)[i] = ((const volatile LooseWord*)from)[i];
      for (SizeT at = n_words * WORD; at < length; at++)
         ((UChar*)to)[at] = ((const volatile UChar*)from)[at];
   } else {
      for (SizeT at = length; at-- > n_words * WORD;)
         ((UChar*)to)[at] = ((const volatile UChar*)from)[at];
      for (SizeT i = n_words; i-- > 0;)
         ((LooseWord*)to)[i] = ((const volatile LooseWord*)from)[i];
   }
}

static Addr move_memory(GuestState* state, const void* data)
{
   Addr to = *cpu_argument(state, 0);
   Addr from = *cpu_argument(state, 1);
   SizeT length = *cpu_argument(state, 2);
   if (to == from)
      return cpu_return(state, to);
   if (UNLIKELY(to - from < length || from - to < length)) {
      move_overlapping(to, from, length);
   } else if (length > SHORT_LENGTH) {
      cpu_copy(to, from, length);
   } else if (length >= WORD) {
      for (SizeT at = 0; at + WORD < length; at += WORD)
         *(LooseWord*)(to + at) = *(const volatile LooseWord*)(from + at);
      *(LooseWord*)(to + length - WORD) = *(const LooseWord*)(from + length - WORD);
   } else {
      for (SizeT at = 0; at < length; at++)
         ((UChar*)to)[at] = ((const volatile UChar*)from)[at];
   }
   return cpu_return(state, to);
}

// These names are local, so they are known only where libc's debug information is installed.
static void replace_function(const FunctionSymbol* symbol, void* context)
{
   static const struct {
      const HChar* name;
      Replacement replacement;
   } functions[] = {
      {"__memcmp_avx2_movbe", compare_memory},
      {"__memcmpeq_avx2", compare_memory},
      {"__strcmp_avx2", compare_strings},
      {"__strlen_avx2", measure_string},
      {"__memmove_avx_unaligned", move_memory},
      {"__memmove_avx_unaligned_erms", move_memory},
   };
   for (UInt i = 0; i < COUNT_OF(functions); i++)
      if (VG_(strcmp)(symbol->name, functions[i].name) == 0)
         hooks_replace(symbol->start, functions[i].replacement, NULL);
}

static void on_object_loaded(const DebugInfo* object)
{
   if (!keeps_real && options.native_strings &&
      VG_(string_match)("libc.so*", VG_(DebugInfo_get_soname)(object)))
      objects_for_each_function(object, replace_function, NULL);
}

void string_functions_start(void)
{
   objects_subscribe(on_object_loaded, NULL);
}

void string_functions_keep_real(void)
{
   keeps_real = True;
}
