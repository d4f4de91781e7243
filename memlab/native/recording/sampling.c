// SPDX-License-Identifier: GPL-2.0-or-later
// The distances between chosen bytes are drawn at random, so that no pattern of the program's can keep step
// with them. The program may have no libm, so the two functions that are needed are here.

#include "native/recording/sampling.h"

#include "common/system/calls.h"

#define LN_2 0.6931471805599453

// A count that gets this high stays so.
enum { STUCK_COUNT = 255 };

Watched watched;

static ULong random_state;
static __thread UInt drawn_in_generation;

static ULong random_bits(void)
{
   ULong bits = __atomic_add_fetch(&random_state, 0x9E3779B97F4A7C15ULL, __ATOMIC_RELAXED);
   bits = (bits ^ bits >> 32) * 0xD6E8FEB86659FD93ULL;
   bits = (bits ^ bits >> 32) * 0xD6E8FEB86659FD93ULL;
   return bits ^ bits >> 32;
}

// Minus the logarithm of a uniform number, by the series of artanh.
static double random_exponential(void)
{
   ULong bits = random_bits() | 1;
   Int n_zeros = __builtin_clzll(bits);
   double mantissa = (double)(Long)(bits << n_zeros >> 1) * 0x1p-63;
   double ratio = (1 - mantissa) / (1 + mantissa);
   double sum = 0;
   for (Int power = 15; power > 0; power -= 2)
      sum = sum * ratio * ratio + 1.0 / power;
   return n_zeros * LN_2 + 2 * ratio * sum;
}

// 1 - exp(-x), which keeps its precision for a small x.
static double chance_of(double x)
{
   if (x > 40)
      return 1;
   UInt n_halvings = 0;
   for (; x > 1.0 / 64; n_halvings++)
      x /= 2;
   double chance = x * (1 - x / 2 * (1 - x / 3 * (1 - x / 4 * (1 - x / 5))));
   while (n_halvings-- > 0)
      chance *= 2 - chance;
   return chance;
}

static void draw(void)
{
   this_thread.until_sample = (ULong)(random_exponential() * (double)recorder.sample_bytes) + 1;
   drawn_in_generation = recorder.generation;
}

Bool sampling_chooses(SizeT size)
{
   if (drawn_in_generation != recorder.generation) {
      draw();
      if (sampling_skips(size))
         return False;
   }
   draw();
   return True;
}

Amount sampling_weight(SizeT size)
{
   // An empty block has the chance of one byte.
   double blocks = 1 / chance_of((double)MAX_OF(size, 1) / (double)recorder.sample_bytes);
   return (Amount){(ULong)(blocks * (double)size + 0.5), (ULong)(blocks * (1 << FRACTION_BITS) + 0.5)};
}

static void change_count(Addr start, Int change)
{
   UChar* count = &watched.counts[start >> WATCH_SHIFT & watched.mask];
   UChar old = __atomic_load_n(count, __ATOMIC_RELAXED);
   while (old != STUCK_COUNT &&
      !__atomic_compare_exchange_n(count, &old, old + change, True, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
      continue;
}

void sampling_watch(Addr start)
{
   if (watched.mask)
      change_count(start, 1);
}

void sampling_unwatch(Addr start)
{
   if (watched.mask)
      change_count(start, -1);
}

// A forked child must not repeat its parent's choices.
void sampling_reseed(void)
{
   random_state += (clock_us() << 22) + (Addr)&random_state + SYSTEM_CALL(getpid);
   random_state = random_bits();
   this_thread.until_sample = 0;
   drawn_in_generation = 0;
}

void sampling_start(void)
{
   sampling_reseed();
   watched.counts[0] = !recorder.sample_bytes;
   watched.mask = recorder.sample_bytes ? N_WATCH_COUNTS - 1 : 0;
}

void sampling_stop(void)
{
   memset(&watched, 0, sizeof watched);
}
