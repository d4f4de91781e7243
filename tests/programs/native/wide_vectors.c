// SPDX-License-Identifier: GPL-2.0-or-later
// Uses the widest vectors that the CPU has. A thread keeps the only pointer to a block of 2002 bytes in the
// top of such a register, while the first thread computes, allocates, and loses a block of 1001 bytes.

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "e2e/testing.h"

enum { LANES = 16, ROUNDS = 100000 };

typedef unsigned Vector __attribute__((vector_size(LANES * sizeof(unsigned))));

static volatile int is_holding;
static volatile unsigned long inverted;

OWN_FRAME static void make_hidden_block(void)
{
   inverted = ~(unsigned long)calloc(1, 2002); // NOLINT(clang-analyzer-unix.Malloc)
}

OWN_FRAME static void lose_block(void)
{
   void* block = calloc(1, 1001);
   USE(block);
} // NOLINT(clang-analyzer-unix.Malloc)

#define HOLD(move, spin) __asm__ volatile(move spin : : "r"(inverted), "m"(is_holding))

static void* hold(void* unused)
{
#if defined(__x86_64__)
#define SPIN "xor %0, %0; movl $1, %1; 1: pause; jmp 1b"
   if (__builtin_cpu_supports("avx512f"))
      HOLD("not %0; mov $0x80, %%r11d; kmovw %%r11d, %%k1; vpbroadcastq %0, %%zmm30%{%%k1%}%{z%};", SPIN);
   else if (__builtin_cpu_supports("avx2"))
      HOLD("not %0; vmovq %0, %%xmm9; vpermq $0x15, %%ymm9, %%ymm9;", SPIN);
   else
      HOLD("not %0; movq %0, %%xmm9;", SPIN);
#elif defined(__aarch64__)
   HOLD("mvn %0, %0; ins v20.d[1], %0;", "mov %0, 1; str %w0, %1; 1: b 1b");
#else
   HOLD("mvn %0, %0; vmov s9, %0;", "mov %0, #1; str %0, %1; 1: b 1b");
#endif
   return unused;
}

#ifdef __x86_64__
__attribute__((target_clones("avx512f", "avx2", "default")))
#endif
unsigned
checksum(void)
{
   Vector sum = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16};
   for (unsigned round = 0; round < ROUNDS; round++) {
      Vector* copy = aligned_alloc(sizeof sum, sizeof sum);
      *copy = sum * 3 + round;
      USE(copy);
      sum ^= *copy >> 1;
      free(copy);
   }
   unsigned all = 0;
   for (int lane = 0; lane < LANES; lane++)
      all = all * 31 + sum[lane];
   return all;
}

int main(void)
{
   make_hidden_block();
   lose_block();
   pthread_t thread;
   pthread_create(&thread, NULL, hold, NULL);
   printf("%u\n", checksum());
   while (!is_holding)
      usleep(1000);
   return 0;
}
