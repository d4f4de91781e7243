// SPDX-License-Identifier: GPL-2.0-or-later
// Waiting between the program's threads and the companion.

#include "native/snapshots/waiting.h"

#include <limits.h>
#include <linux/futex.h>

#include "common/system/calls.h"
#include "native/snapshots/identity.h"

enum { FREE, TAKEN, WANTED, LONGEST_BOOKKEEPING_MS = 3000, LONGEST_SLEEP_MS = 1 << 30 };

Lock bookkeeping;

// The kernel wakes the word of a task that has ended only with the kind of futex that is not private.
void wait_on(Int* word, Int value, ULong ms)
{
   ms = MIN_OF(ms, LONGEST_SLEEP_MS);
   UWord timeout[] = {ms / 1000, ms % 1000 * 1000000};
   SYSTEM_CALL(futex, word, FUTEX_WAIT, value, timeout);
}

void wake_all(Int* word)
{
   SYSTEM_CALL(futex, word, FUTEX_WAKE, INT_MAX);
}

void announce(Int* word, Int value)
{
   __atomic_store_n(word, value, __ATOMIC_SEQ_CST);
   wake_all(word);
}

Bool lock_take(Lock* lock, ULong ms)
{
   Int expected = FREE;
   if (__atomic_compare_exchange_n(&lock->state, &expected, TAKEN, False, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
      return True;
   ULong started_ms = monotonic_ms();
   while (__atomic_exchange_n(&lock->state, WANTED, __ATOMIC_ACQUIRE) != FREE) {
      if (monotonic_ms() - started_ms >= ms)
         return False;
      wait_on(&lock->state, WANTED, ms);
   }
   return True;
}

void lock_release(Lock* lock)
{
   if (__atomic_exchange_n(&lock->state, FREE, __ATOMIC_RELEASE) == WANTED)
      SYSTEM_CALL(futex, &lock->state, FUTEX_WAKE, 1);
}

void bookkeeping_begin(void)
{
   lock_take(&bookkeeping, LONGEST_BOOKKEEPING_MS);
}

void bookkeeping_end(void)
{
   lock_release(&bookkeeping);
}
