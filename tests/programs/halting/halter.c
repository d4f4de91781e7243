// SPDX-License-Identifier: GPL-2.0-or-later
// A preloaded library with the halting of the recorder and nothing else. Its companion halts the program
// again and again, which snapshots could not do so fast. It prints the counts at exit.

// lint-flags: -D_GNU_SOURCE -Wno-unused-parameter -Wno-missing-field-initializers

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "common/system/calls.h"
#include "common/system/descriptors.h"
#include "halting/halter.h"
#include "native/halting/carrying_on.h"
#include "native/halting/noted_calls.h"
#include "native/halting/round.h"
#include "native/hooks/hooks.h"
#include "native/stacks/stacks.h"
#include "native/threads/threads.h"

#pragma GCC visibility push(default)

Halter halter = {.pause_us = 1000};

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*start)(void*), void* argument)
{
   int result =
      ((__typeof__(&pthread_create))hooks_find_real("pthread_create"))(thread, attributes, start, argument);
   halting_claim_signal();
   return result;
}

long noted_syscall(long number, long a, long b, long c, long d, long e, long f) __asm__("syscall");
long noted_syscall(long number, long a, long b, long c, long d, long e, long f)
{
   long result = halting_system_call(number, a, b, c, d, e, f);
   if (!system_call_failed(result))
      return result;
   errno = (int)-result;
   return -1;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

void halter_adopt(size_t stack_size)
{
   threads_adopt_new(threads_take_number(), stack_size);
}

void halter_in_hook(void (*function)(void))
{
   this_thread.hook_sp = 1;
   function();
   __atomic_store_n(&this_thread.hook_sp, 0, __ATOMIC_SEQ_CST);
   if (__atomic_exchange_n(&this_thread.must_park, False, __ATOMIC_SEQ_CST))
      halting_park();
}

#pragma GCC visibility pop

void* hooks_find_real(const HChar* symbol)
{
   return dlsym(RTLD_NEXT, symbol);
}

Int descriptor_hide(long fd)
{
   return (Int)fd;
}

static Halt halt;

static int accompany(void* may_not_trace)
{
   kernel_block_all_signals();
   if (may_not_trace) {
      struct __user_cap_data_struct none[2] = {{0}};
      SYSTEM_CALL(capset, (&(struct __user_cap_header_struct){_LINUX_CAPABILITY_VERSION_3}), none);
   }
   while (SYSTEM_CALL(getppid) == halt.pid) {
      const char* failure = halt_threads(&halt);
      if (failure) {
         halter.failure = failure;
         halter.n_failures++;
         if (halter.after_failure)
            halter.after_failure(&halt);
      } else {
         halter.first_thread_slept = the_round.seats[0].sighting.kind == SIGHTING_ASLEEP;
         if (halter.while_halted)
            halter.while_halted(&halt);
         halter.n_halts++;
         resume_threads(&halt);
      }
      kernel_sleep_us(halter.pause_us);
   }
   return 0;
}

__attribute__((constructor)) static void start(void)
{
   static char stack[1 << 18] __attribute__((aligned(16)));
   stacks_start();
   threads_adopt();
   halting_claim_signal();
   halt = (Halt){getpid(), open("/proc/self", O_RDONLY | O_DIRECTORY)};
   char* may_not_trace = getenv("MAY_NOT_TRACE");
   prctl(PR_SET_DUMPABLE, !may_not_trace);
   unsetenv("LD_PRELOAD");
   halter.companion = clone(accompany, stack + sizeof stack, CLONE_VM, may_not_trace);
   if (halter.companion < 0)
      abort();
   prctl(PR_SET_PTRACER, halter.companion);
}

__attribute__((destructor)) static void report(void)
{
   dprintf(2, "halts %d failures %d cut %u\n", halter.n_halts, halter.n_failures, n_calls_left_cut);
}
