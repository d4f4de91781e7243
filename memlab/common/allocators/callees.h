// SPDX-License-Identifier: GPL-2.0-or-later
// The allocator functions as stacks name them, whichever library or alias the program called. Each host
// defines these.

#pragma once

#include "core/accounts/sites.h"

// How the C++ ABI spells these types in a symbol.
#ifdef __LP64__
#define SIZE_T_ "m"
#else
#define SIZE_T_ "j"
#endif
#define ALIGN_T_ "St11align_val_t"
#define NOTHROW_T_ "RKSt9nothrow_t"

// X(identifier, symbol, family)
#define FOR_EACH_CALLEE(X)                                         \
   X(malloc, "malloc", FAMILY_MALLOC)                              \
   X(calloc, "calloc", FAMILY_MALLOC)                              \
   X(realloc, "realloc", FAMILY_MALLOC)                            \
   X(reallocarray, "reallocarray", FAMILY_MALLOC)                  \
   X(memalign, "memalign", FAMILY_MALLOC)                          \
   X(posix_memalign, "posix_memalign", FAMILY_MALLOC)              \
   X(aligned_alloc, "aligned_alloc", FAMILY_MALLOC)                \
   X(valloc, "valloc", FAMILY_MALLOC)                              \
   X(pvalloc, "pvalloc", FAMILY_MALLOC)                            \
   X(strdup, "strdup", FAMILY_MALLOC)                              \
   X(strndup, "strndup", FAMILY_MALLOC)                            \
   X(free, "free", FAMILY_MALLOC)                                  \
   FOR_EACH_OPERATOR(X, new, delete, "_Znw", "_ZdlPv", FAMILY_NEW) \
   FOR_EACH_OPERATOR(X, new_array, delete_array, "_Zna", "_ZdaPv", FAMILY_NEW_ARRAY)

#define FOR_EACH_OPERATOR(X, make, drop, make_symbol, drop_symbol, family)    \
   X(make, make_symbol SIZE_T_, family)                                       \
   X(make##_nothrow, make_symbol SIZE_T_ NOTHROW_T_, family)                  \
   X(make##_aligned, make_symbol SIZE_T_ ALIGN_T_, family)                    \
   X(make##_aligned_nothrow, make_symbol SIZE_T_ ALIGN_T_ NOTHROW_T_, family) \
   X(drop, drop_symbol, family)                                               \
   X(drop##_sized, drop_symbol SIZE_T_, family)                               \
   X(drop##_nothrow, drop_symbol NOTHROW_T_, family)                          \
   X(drop##_aligned, drop_symbol ALIGN_T_, family)                            \
   X(drop##_sized_aligned, drop_symbol SIZE_T_ ALIGN_T_, family)              \
   X(drop##_aligned_nothrow, drop_symbol ALIGN_T_ NOTHROW_T_, family)

#define DECLARE_CALLEE(identifier, symbol, family) extern Callee callee_##identifier;
FOR_EACH_CALLEE(DECLARE_CALLEE)
#undef DECLARE_CALLEE
