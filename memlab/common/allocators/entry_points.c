// SPDX-License-Identifier: GPL-2.0-or-later
// The table of allocator functions.

#include "common/allocators/entry_points.h"

#include "common/allocators/callees.h"
#include "core/support/word_map.h"

// clang-format off
#define OPERATORS(make, drop, make_symbol, drop_symbol)                                                  \
   {make_symbol SIZE_T_, ACTION_ALLOCATE, "s", &callee_##make, ENTRY_THROWS},                            \
   {make_symbol SIZE_T_ NOTHROW_T_, ACTION_ALLOCATE, "s", &callee_##make##_nothrow, ENTRY_THROWS},       \
   {make_symbol SIZE_T_ ALIGN_T_, ACTION_ALLOCATE, "sa", &callee_##make##_aligned, ENTRY_THROWS},        \
   {make_symbol SIZE_T_ ALIGN_T_ NOTHROW_T_, ACTION_ALLOCATE, "sa", &callee_##make##_aligned_nothrow,    \
      ENTRY_THROWS},                                                                                     \
   {drop_symbol, ACTION_FREE, "p", &callee_##drop},                                                      \
   {drop_symbol SIZE_T_, ACTION_FREE, "p", &callee_##drop##_sized},                                      \
   {drop_symbol NOTHROW_T_, ACTION_FREE, "p", &callee_##drop##_nothrow},                                 \
   {drop_symbol ALIGN_T_, ACTION_FREE, "p", &callee_##drop##_aligned},                                   \
   {drop_symbol SIZE_T_ ALIGN_T_, ACTION_FREE, "p", &callee_##drop##_sized_aligned},                     \
   {drop_symbol ALIGN_T_ NOTHROW_T_, ACTION_FREE, "p", &callee_##drop##_aligned_nothrow}

#define TCMALLOC_OPERATORS(make, drop, suffix)                                                           \
   {"tc_new" suffix, ACTION_ALLOCATE, "s", &callee_##make},                                              \
   {"tc_new" suffix "_nothrow", ACTION_ALLOCATE, "s", &callee_##make##_nothrow},                         \
   {"tc_new" suffix "_aligned", ACTION_ALLOCATE, "sa", &callee_##make##_aligned},                        \
   {"tc_new" suffix "_aligned_nothrow", ACTION_ALLOCATE, "sa", &callee_##make##_aligned_nothrow},        \
   {"tc_delete" suffix, ACTION_FREE, "p", &callee_##drop},                                               \
   {"tc_delete" suffix "_sized", ACTION_FREE, "p", &callee_##drop##_sized},                              \
   {"tc_delete" suffix "_nothrow", ACTION_FREE, "p", &callee_##drop##_nothrow},                          \
   {"tc_delete" suffix "_aligned", ACTION_FREE, "p", &callee_##drop##_aligned},                          \
   {"tc_delete" suffix "_sized_aligned", ACTION_FREE, "p", &callee_##drop##_sized_aligned},              \
   {"tc_delete" suffix "_aligned_nothrow", ACTION_FREE, "p", &callee_##drop##_aligned_nothrow}

#define STANDARD(prefix)                                                                                 \
   {prefix "malloc", ACTION_ALLOCATE, "s", &callee_malloc},                                              \
   {prefix "calloc", ACTION_ALLOCATE, "cs", &callee_calloc, ENTRY_ZEROES},                               \
   {prefix "realloc", ACTION_RESIZE, "ps", &callee_realloc},                                             \
   {prefix "reallocarray", ACTION_RESIZE, "pcs", &callee_reallocarray},                                  \
   {prefix "memalign", ACTION_ALLOCATE, "as", &callee_memalign},                                         \
   {prefix "aligned_alloc", ACTION_ALLOCATE, "as", &callee_aligned_alloc, ENTRY_STRICT_ALIGNMENT},       \
   {prefix "posix_memalign", ACTION_ALLOCATE, "oas", &callee_posix_memalign, ENTRY_STRICT_ALIGNMENT},    \
   {prefix "valloc", ACTION_ALLOCATE, "s", &callee_valloc, ENTRY_PAGE_ALIGNED},                          \
   {prefix "pvalloc", ACTION_ALLOCATE, "s", &callee_pvalloc, ENTRY_PAGE_ALIGNED | ENTRY_WHOLE_PAGES},    \
   {prefix "free", ACTION_FREE, "p", &callee_free},                                                      \
   {prefix "cfree", ACTION_FREE, "p", &callee_free},                                                     \
   {prefix "free_sized", ACTION_FREE, "p", &callee_free},                                                \
   {prefix "free_aligned_sized", ACTION_FREE, "p", &callee_free},                                        \
   {prefix "malloc_usable_size", ACTION_MEASURE, "p", &callee_malloc}

// mimalloc has these for the thread's default heap and for a given one. Version 3 has both "heaps" and
// "theaps", which are one thread's part of a heap.
#define IN_HEAPS(name, action, arguments, callee, flags)                                                 \
   {"mi_heap_" name, action, "h" arguments, &callee_##callee, flags},                                    \
   {"mi_theap_" name, action, "h" arguments, &callee_##callee, flags}

#define MIMALLOC(name, action, arguments, callee, flags)                                                 \
   {"mi_" name, action, arguments, &callee_##callee, flags},                                             \
   IN_HEAPS(name, action, arguments, callee, flags)

#define MIMALLOC_ALIGNED(name, action, arguments, callee, flags)                                         \
   MIMALLOC(name "_aligned", action, arguments "a", callee, flags),                                      \
   MIMALLOC(name "_aligned_at", action, arguments "a", callee, flags)

static const EntryPoint entry_points[] = {
   STANDARD(""),
   OPERATORS(new, delete, "_Znw", "_ZdlPv"),
   OPERATORS(new_array, delete_array, "_Zna", "_ZdaPv"),
   {"strdup", ACTION_COPY_STRING, "t", &callee_strdup, ENTRY_ONLY_IN_VENDOR},
   {"strndup", ACTION_COPY_STRING, "tn", &callee_strndup, ENTRY_ONLY_IN_VENDOR},
   {"reallocf", ACTION_RESIZE, "ps", &callee_realloc, ENTRY_FREES_ON_FAILURE | ENTRY_ONLY_IN_VENDOR},
   {"malloc_size", ACTION_MEASURE, "p", &callee_malloc, ENTRY_ONLY_IN_VENDOR},

   {"mallinfo", ACTION_REPORT, "", &callee_malloc},
   {"mallinfo2", ACTION_REPORT, "", &callee_malloc},
   {"malloc_info", ACTION_REPORT, "", &callee_malloc},
   {"malloc_stats", ACTION_REPORT, "", &callee_malloc},
   {"malloc_trim", ACTION_REPORT, "", &callee_malloc},

   {"mallocx", ACTION_ALLOCATE, "sj", &callee_malloc},
   {"rallocx", ACTION_RESIZE, "psj", &callee_realloc},
   {"xallocx", ACTION_EXPAND_UP_TO, "psx", &callee_realloc},
   {"sallocx", ACTION_MEASURE, "p", &callee_malloc},
   {"dallocx", ACTION_FREE, "p", &callee_free},
   {"sdallocx", ACTION_FREE, "p", &callee_free},
   {"nallocx", ACTION_ROUND_SIZE, "sj", &callee_malloc},
   {"mallctl", ACTION_CONTROL, "", &callee_free},
   {"mallctlnametomib", ACTION_CONTROL, "", &callee_free},
   {"mallctlbymib", ACTION_CONTROL, "", &callee_free},

   STANDARD("tc_"),
   TCMALLOC_OPERATORS(new, delete, ""),
   TCMALLOC_OPERATORS(new_array, delete_array, "array"),
   {"tc_malloc_skip_new_handler", ACTION_ALLOCATE, "s", &callee_malloc},
   {"tc_malloc_size", ACTION_MEASURE, "p", &callee_malloc, ENTRY_VENDOR_SIGN},
   {"MallocExtension_GetAllocatedSize", ACTION_MEASURE, "p", &callee_malloc},
   {"_ZN22TCMallocImplementation16GetAllocatedSizeEPKv", ACTION_MEASURE, "_p", &callee_malloc},
   {"tc_nallocx", ACTION_ROUND_SIZE, "sj", &callee_malloc},
   {"MallocExtension_GetEstimatedAllocatedSize", ACTION_ROUND_SIZE, "s", &callee_malloc},
   {"_ZN22TCMallocImplementation25GetEstimatedAllocatedSizeE" SIZE_T_, ACTION_ROUND_SIZE, "_s",
      &callee_malloc},

   STANDARD("mi_"),
   IN_HEAPS("malloc", ACTION_ALLOCATE, "s", malloc, 0),
   IN_HEAPS("calloc", ACTION_ALLOCATE, "cs", calloc, ENTRY_ZEROES),
   IN_HEAPS("realloc", ACTION_RESIZE, "ps", realloc, 0),
   IN_HEAPS("alloc_new", ACTION_ALLOCATE, "s", new, 0),
   IN_HEAPS("alloc_new_n", ACTION_ALLOCATE, "cs", new, 0),
   MIMALLOC("malloc_small", ACTION_ALLOCATE, "s", malloc, 0),
   MIMALLOC("mallocn", ACTION_ALLOCATE, "cs", malloc, 0),
   MIMALLOC("zalloc", ACTION_ALLOCATE, "s", calloc, ENTRY_ZEROES),
   MIMALLOC("zalloc_small", ACTION_ALLOCATE, "s", calloc, ENTRY_ZEROES),
   MIMALLOC("reallocn", ACTION_RESIZE, "pcs", realloc, 0),
   MIMALLOC("reallocf", ACTION_RESIZE, "ps", realloc, ENTRY_FREES_ON_FAILURE),
   MIMALLOC("rezalloc", ACTION_RESIZE, "ps", realloc, ENTRY_ZEROES),
   MIMALLOC("recalloc", ACTION_RESIZE, "pcs", realloc, ENTRY_ZEROES),
   MIMALLOC("strdup", ACTION_COPY_STRING, "t", strdup, 0),
   MIMALLOC("strndup", ACTION_COPY_STRING, "tn", strndup, 0),
   MIMALLOC("realpath", ACTION_COPY_STRING, "tr", strdup, 0),
   MIMALLOC_ALIGNED("malloc", ACTION_ALLOCATE, "s", memalign, 0),
   MIMALLOC_ALIGNED("zalloc", ACTION_ALLOCATE, "s", memalign, ENTRY_ZEROES),
   MIMALLOC_ALIGNED("calloc", ACTION_ALLOCATE, "cs", memalign, ENTRY_ZEROES),
   MIMALLOC_ALIGNED("realloc", ACTION_RESIZE, "ps", realloc, 0),
   MIMALLOC_ALIGNED("rezalloc", ACTION_RESIZE, "ps", realloc, ENTRY_ZEROES),
   MIMALLOC_ALIGNED("recalloc", ACTION_RESIZE, "pcs", realloc, ENTRY_ZEROES),
   {"mi_aligned_recalloc", ACTION_RESIZE, "pcsa", &callee_realloc, ENTRY_ZEROES},
   {"mi_aligned_offset_recalloc", ACTION_RESIZE, "pcsa", &callee_realloc, ENTRY_ZEROES},
   {"mi_reallocarr", ACTION_RESIZE, "Pcs", &callee_reallocarray},
   {"reallocarr", ACTION_RESIZE, "Pcs", &callee_reallocarray},
   {"_aligned_malloc", ACTION_ALLOCATE, "as", &callee_memalign},
   {"mi_mbsdup", ACTION_COPY_STRING, "t", &callee_strdup},
   {"mi_dupenv_s", ACTION_COPY_STRING, "o", &callee_strdup},
   {"mi_new", ACTION_ALLOCATE, "s", &callee_new},
   {"mi_new_n", ACTION_ALLOCATE, "cs", &callee_new},
   {"mi_new_nothrow", ACTION_ALLOCATE, "s", &callee_new_nothrow},
   {"mi_new_aligned", ACTION_ALLOCATE, "sa", &callee_new_aligned},
   {"mi_new_aligned_nothrow", ACTION_ALLOCATE, "sa", &callee_new_aligned_nothrow},
   {"mi_new_realloc", ACTION_RESIZE, "ps", &callee_realloc},
   {"mi_new_reallocn", ACTION_RESIZE, "pcs", &callee_realloc},
   {"mi_umalloc", ACTION_ALLOCATE, "sg", &callee_malloc},
   {"mi_umalloc_small", ACTION_ALLOCATE, "sg", &callee_malloc},
   {"mi_umalloc_aligned", ACTION_ALLOCATE, "sag", &callee_memalign},
   {"mi_uzalloc_small", ACTION_ALLOCATE, "sg", &callee_calloc, ENTRY_ZEROES},
   {"mi_uzalloc_aligned", ACTION_ALLOCATE, "sag", &callee_memalign, ENTRY_ZEROES},
   {"mi_ucalloc", ACTION_ALLOCATE, "csg", &callee_calloc, ENTRY_ZEROES},
   {"mi_urealloc", ACTION_RESIZE, "ps_g", &callee_realloc},
   {"mi_expand", ACTION_EXPAND, "ps", &callee_realloc},
   {"mi__expand", ACTION_EXPAND, "ps", &callee_realloc},
   {"mi_ufree", ACTION_FREE, "p", &callee_free},
   {"mi_free_small", ACTION_FREE, "p", &callee_free},
   {"mi_free_size", ACTION_FREE, "p", &callee_free},
   {"mi_free_aligned", ACTION_FREE, "p", &callee_free},
   {"mi_free_size_aligned", ACTION_FREE, "p", &callee_free},
   {"mi_usable_size", ACTION_MEASURE, "p", &callee_malloc, ENTRY_VENDOR_SIGN},
   {"mi_malloc_size", ACTION_MEASURE, "p", &callee_malloc},
   {"mi_good_size", ACTION_ROUND_SIZE, "s", &callee_malloc},
   {"malloc_good_size", ACTION_ROUND_SIZE, "s", &callee_malloc},
   {"mi_malloc_good_size", ACTION_ROUND_SIZE, "s", &callee_malloc},
   {"mi_heap_new", ACTION_CONTROL, "", &callee_free},
   {"mi_heap_new_ex", ACTION_CONTROL, "", &callee_free},
   {"mi_heap_new_in_arena", ACTION_CONTROL, "", &callee_free},
   {"mi_heap_theap", ACTION_CONTROL, "", &callee_free},
   {"mi_heap_set_default", ACTION_CONTROL, "", &callee_free},
   {"mi_theap_set_default", ACTION_CONTROL, "", &callee_free},
   {"mi_heap_delete", ACTION_CONTROL, "", &callee_free},
   {"mi_heap_destroy", ACTION_CONTROL, "", &callee_free},
};
// clang-format on

static WordMap entries_by_hash;

static UWord hash_symbol(const HChar* symbol)
{
   // Only the start of a name is hashed. That tells the entries apart, and saves reading every long C++ name
   // to its end.
   enum { MAX_LENGTH = 48 };
   ULong hash = 0;
   for (UInt i = 0; symbol[i] && i < MAX_LENGTH; i++)
      hash = hash_step(hash, (UChar)symbol[i]);
   return hash_word(hash) | 1;
}

static const HChar* without_jemalloc_prefix(const HChar* symbol)
{
   if (symbol[0] == 'j' && strncmp(symbol, "je_", 3) == 0)
      return symbol + 3;
   if (symbol[0] == '_' && strncmp(symbol, "_rjem_", 6) == 0)
      return symbol + 6;
   return symbol;
}

const EntryPoint* entry_point_named(const HChar* symbol)
{
   if (entries_by_hash.count == 0) {
      for (UInt i = 0; i < COUNT_OF(entry_points); i++)
         *word_map_slot(&entries_by_hash, hash_symbol(entry_points[i].symbol)) = (UWord)&entry_points[i];
      ASSERT(entries_by_hash.count == COUNT_OF(entry_points));
   }
   symbol = without_jemalloc_prefix(symbol);
   const EntryPoint* entry = (const EntryPoint*)word_map_get(&entries_by_hash, hash_symbol(symbol));
   return entry && strcmp(entry->symbol, symbol) == 0 ? entry : NULL;
}
