// SPDX-License-Identifier: GPL-2.0-or-later
// The rare ends of a stay in a hook, and the wiping of what it leaves behind.

#include "native/hooks/stay.h"

#include "native/halting/halting.h"
#include "native/recording/accounts.h"
#include "native/recording/event_queue.h"

// In bytes below the stack pointer.
#define ALLOCATION_DEPTH 320
#define FREE_DEPTH 160
enum { SLOW_PATH_DEPTH = 1536 };

#define TEXT_OF(number) #number

#if defined(__x86_64__)
#define WIPE(bytes)                                                                              \
   __asm__ volatile("pxor %%xmm0, %%xmm0; pxor %%xmm1, %%xmm1; .set .Lwiped, 0; .rept " TEXT_OF( \
      bytes) " / 16; .set .Lwiped, .Lwiped + 16; movups %%xmm0, -8-.Lwiped(%%rsp); .endr;"       \
             "xor %%ecx, %%ecx; xor %%edx, %%edx; xor %%esi, %%esi; xor %%edi, %%edi;"           \
             "xor %%r8d, %%r8d; xor %%r9d, %%r9d; xor %%r10d, %%r10d; xor %%r11d, %%r11d;"       \
             "mov %%rcx, -8(%%rsp)"                                                              \
                    :                                                                            \
                    :                                                                            \
                    : "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "xmm0", "xmm1", "cc")
#elif defined(__aarch64__)
#define WIPE(bytes)                                                               \
   __asm__ volatile(                                                              \
      ".set .Lwiped, 0\n.rept " TEXT_OF(                                          \
         bytes) " / 16\n.set .Lwiped, .Lwiped + 16\n"                             \
                "stp xzr, xzr, [sp, #-.Lwiped]\n.endr\n"                          \
                ".irp n,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\nmov x\\n, #0\n.endr" \
      :                                                                           \
      :                                                                           \
      : "x1", "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12", "x13", "x14", "x15")
#else
#define WIPE(bytes)                                                                                        \
   __asm__ volatile(                                                                                       \
      "mov r1, #0\nmov r2, #0\nmov ip, #0\nmov r3, sp\n.rept " TEXT_OF(bytes) " / 16\n"                    \
                                                                              "stmdb r3!, {r1, r2}\n.endr" \
      :                                                                                                    \
      :                                                                                                    \
      : "r1", "r2", "r3", "ip", "cc")
#endif

NEVER_INLINE void* wipe_after_allocation(void* result)
{
   WIPE(ALLOCATION_DEPTH);
   return result;
}

NEVER_INLINE void wipe_after_free(void)
{
   WIPE(FREE_DEPTH);
}

static NEVER_INLINE void wipe_deeply(void)
{
   UChar dead[SLOW_PATH_DEPTH];
   memset(dead, 0, sizeof dead);
   __asm__ volatile("" : : "r"(dead) : "memory");
}

// A handler on another stack may be at any address.
Bool stay_is_under_way(Addr sp)
{
   const Thread* thread = this_thread.thread;
   return !thread || sp < this_thread.hook_sp || this_thread.hook_sp < thread->stack_low ||
      sp >= thread->stack_high;
}

void* stay_finish_slowly(void* result)
{
   if (this_thread.must_park) {
      this_thread.must_park = False;
      halting_park();
   }
   if (this_thread.alarms_due)
      accounts_ring_alarms();
   if (this_thread.has_backlog)
      event_queue_relieve();
   this_thread.went_deep = False;
   wipe_deeply();
   return wipe_after_allocation(result);
}

void hooks_leave(void)
{
   stay_end(NULL);
}
