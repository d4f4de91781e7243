// SPDX-License-Identifier: GPL-2.0-or-later
// The allocator functions as stacks name them, whichever library or alias the program called.

#pragma once

#include "core/accounts/sites.h"
#include "platform/cpu.h"

#define SIZE_T_ CPU_MANGLED_SIZE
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

// These have no frame of their own: the stack starts in the function that made the request.
extern const Callee callee_malloclike;
extern const Callee callee_mempool;
extern const Callee callee_mapping;

// Once Valgrind has read the tool's own symbols.
void callees_start(void);

// What the installed memcheck calls a realloc of NULL, so that its suppressions match.
const Callee* callee_for_fresh_realloc(const Callee* callee);

// An operator new that runs for real and takes its memory from malloc. The stack of such a block starts at
// the operator, as it does in memcheck, and any release matches it.
// `always_runs` is False for one that runs only when memory is short.
void callees_add_wrapper(Addr start, SizeT size, const Callee* callee, Bool always_runs);
void callees_forget_wrappers(Addr start, Addr end);
const Callee* callees_wrapper_at(Addr ip);

// The operator new[] that this call site is known to call, or NULL.
const Callee* callees_array_wrapper_called_from(Addr ip);
