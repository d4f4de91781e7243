// SPDX-License-Identifier: GPL-2.0-or-later
// The hooks on the operators of the C++ runtime, which does no more than call malloc and free.
//
// So do these. Only if malloc fails does the real operator run, after we have left the hook. It then calls
// the new handler and throws as it always does, and a block that it gets after all is recorded by malloc's
// hook.

#include "native/hooks/calls.h"

typedef void* (*RealNew)(size_t size, UWord second, UWord third);

ALWAYS_INLINE void* plain_block(size_t size, UWord unused)
{
   return real.malloc(size + (size == 0));
}

ALWAYS_INLINE void* aligned_block(size_t size, UWord alignment)
{
   void* block = NULL;
   real.posix_memalign(&block, MAX_OF(alignment, sizeof(void*)), size + (size == 0));
   return block;
}

// The real operator gets all three argument registers, whichever it needs.
#define DEFINE_NEW(name, make)                                                     \
   static RealNew real_##name;                                                     \
   static NEVER_INLINE void* record_##name(size_t size, UWord second, UWord third) \
   {                                                                               \
      Call call;                                                                   \
      if (call_begin(&call, &callee_##name, size, RETURN_ADDRESS)) {               \
         void* block = make(size, second);                                         \
         call_add_block(&call, block, size, 0);                                    \
         if (LIKELY(block))                                                        \
            return stay_end(block);                                                \
         hooks_leave();                                                            \
      }                                                                            \
      return real_##name(size, second, third);                                     \
   }                                                                               \
   static void* hook_##name(size_t size, UWord second, UWord third)                \
   {                                                                               \
      if (!sampling_skips(size))                                                   \
         return record_##name(size, second, third);                                \
      void* block = make(size, second);                                            \
      return LIKELY(block) ? block : real_##name(size, second, third);             \
   }

#define DEFINE_FAMILY(name)                  \
   DEFINE_NEW(name, plain_block)             \
   DEFINE_NEW(name##_nothrow, plain_block)   \
   DEFINE_NEW(name##_aligned, aligned_block) \
   DEFINE_NEW(name##_aligned_nothrow, aligned_block)

DEFINE_FAMILY(new)
DEFINE_FAMILY(new_array)

static void* real_delete; // never called

// clang-format off
#define ROWS(name, make, drop)                                                                           \
   {make SIZE_T_, (void*)hook_##name, (void**)&real_##name},                                             \
   {make SIZE_T_ NOTHROW_T_, (void*)hook_##name##_nothrow, (void**)&real_##name##_nothrow},              \
   {make SIZE_T_ ALIGN_T_, (void*)hook_##name##_aligned, (void**)&real_##name##_aligned},                \
   {make SIZE_T_ ALIGN_T_ NOTHROW_T_, (void*)hook_##name##_aligned_nothrow,                              \
      (void**)&real_##name##_aligned_nothrow},                                                           \
   {drop, (void*)hook_free, &real_delete},                                                               \
   {drop SIZE_T_, (void*)hook_free, &real_delete},                                                       \
   {drop NOTHROW_T_, (void*)hook_free, &real_delete},                                                    \
   {drop ALIGN_T_, (void*)hook_free, &real_delete},                                                      \
   {drop SIZE_T_ ALIGN_T_, (void*)hook_free, &real_delete},                                              \
   {drop ALIGN_T_ NOTHROW_T_, (void*)hook_free, &real_delete}
// clang-format on

const FixedHook operator_hooks[] = {ROWS(new, "_Znw", "_ZdlPv"), ROWS(new_array, "_Zna", "_ZdaPv"), {0}};
