// SPDX-License-Identifier: GPL-2.0-or-later
// A thread's stay in a hook. What the allocator or a signal handler allocates meanwhile is not recorded.

#pragma once

#include "native/hooks/hooks.h"
#include "native/threads/threads.h"

// Whether the thread is really still in that hook. It may have left by longjmp.
Bool stay_is_under_way(Addr sp);

// False if the thread is in a hook already.
ALWAYS_INLINE Bool stay_begin(Addr sp)
{
   if (UNLIKELY(this_thread.hook_sp) && stay_is_under_way(sp))
      return False;
   __atomic_store_n(&this_thread.hook_sp, sp, __ATOMIC_RELAXED);
   __atomic_signal_fence(__ATOMIC_SEQ_CST);
   return True;
}

ALWAYS_INLINE Addr stack_pointer(void)
{
   Addr sp;
#ifdef __x86_64__
   __asm__("mov %%rsp, %0" : "=r"(sp));
#else
   __asm__("mov %0, sp" : "=r"(sp));
#endif
   return sp;
}

// Does what had to wait until the thread was outside.
void* stay_finish_slowly(void* result);

// These overwrite the frames that the hook and the allocator have left on the stack, and the registers that
// they were free to use. A pointer to a block would otherwise linger there, and hide the block's leak.
void* wipe_after_allocation(void* result);
void wipe_after_free(void);

ALWAYS_INLINE Bool stay_end_is_quick(void)
{
   __atomic_signal_fence(__ATOMIC_SEQ_CST);
   __atomic_store_n(&this_thread.hook_sp, 0, __ATOMIC_RELAXED);
   __atomic_signal_fence(__ATOMIC_SEQ_CST);
   return this_thread.duties == 0;
}

// Make this the hook's last call, so that the hook's own frame is wiped too.
ALWAYS_INLINE void* stay_end(void* result)
{
   return LIKELY(stay_end_is_quick()) ? wipe_after_allocation(result) : stay_finish_slowly(result);
}
