// SPDX-License-Identifier: GPL-2.0-or-later
// What the drop-in test programs share. Valid as C and as C++.
#ifndef DROPIN_H
#define DROPIN_H

#ifndef _GNU_SOURCE
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier)
#endif

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// A function that keeps its own frame and its plain name at every optimisation level, in both languages.
#ifdef __clang__
#define OPAQUE __attribute__((noinline))
#else
#define OPAQUE __attribute__((noipa))
#endif
#ifdef __cplusplus
#define FRAME extern "C" OPAQUE
#else
#define FRAME OPAQUE
#endif
#define INLINED static inline __attribute__((always_inline))

// After a call, stops the compiler from turning it into a jump.
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")

#define REQUIRE(condition)                                                       \
   do {                                                                          \
      if (!(condition)) {                                                        \
         fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition); \
         _exit(70);                                                              \
      }                                                                          \
   } while (0)

enum { PAGE = 4096 };

// Hides a pointer's origin and use from the optimiser, so that the allocation really happens.
INLINED void* used(void* pointer)
{
   __asm__ volatile("" : "+r"(pointer) : : "memory");
   return pointer;
}

INLINED void* inside(void* block, size_t offset)
{
   return (char*)used(block) + offset;
}

// Stores a pointer in a word of a block or mapping.
INLINED void store(void* holder, size_t word, void* pointer)
{
   ((void* volatile*)holder)[word] = pointer;
}

// A pointer in a form that no leak search recognises.
INLINED uintptr_t hide(void* pointer)
{
   return ~(uintptr_t)used(pointer);
}

INLINED void* reveal(uintptr_t hidden)
{
   return used((void*)~hidden); // NOLINT(performance-no-int-to-ptr)
}

INLINED void* map_pages(size_t count)
{
   void* pages = mmap(NULL, count * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
   REQUIRE(pages != MAP_FAILED);
   return pages;
}

// Registers and the red zone are roots for both tools while a thread runs, so a search in mid-run has a
// verdict known by construction only once they are free of stale pointers.
static OPAQUE __attribute__((unused)) void scrub(void)
{
   char dead_frames[2048];
   for (size_t i = 0; i < sizeof dead_frames / sizeof(void*); i++)
      store(used(dead_frames), i, NULL);
#ifdef __x86_64__
   __asm__ volatile("xor %%eax,%%eax; xor %%ecx,%%ecx; xor %%edx,%%edx; xor %%esi,%%esi; xor %%edi,%%edi;"
                    "xor %%r8d,%%r8d; xor %%r9d,%%r9d; xor %%r10d,%%r10d; xor %%r11d,%%r11d"
                    :
                    :
                    : "rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "memory");
#endif
}

#endif
