// SPDX-License-Identifier: GPL-2.0-or-later
// The stacks of an image: those of its threads, and those that glibc keeps after their threads have gone.

#pragma once

#include "image/examiner/examiner.h"
#include "image/model/ranges.h"
#include "image/unwinding/image_frames.h"

typedef struct {
   const ImageThread* thread;
   ImageFrames frames;
   Range bounds; // empty if unknown
} ThreadStack;

typedef struct {
   VECTOR(ThreadStack) threads;
   Ranges all;
   Ranges dead;
   Ranges left_behind; // by a fork
} Stacks;

// `heap` is memory in which no finished thread's stack is looked for.
void thread_stacks_find(Stacks* stacks, const Subject* subject, Symbols* symbols, const Ranges* heap);
void thread_stacks_free(Stacks* stacks);

// What a function may use below its stack pointer.
static inline SizeT red_zone_of(const Image* image)
{
   return image->cpu == CPU_AMD64 ? 128 : 0;
}

// The set of the registers that a call leaves as they were, by their numbers in DWARF.
static inline UInt kept_registers_of(const Image* image)
{
   return image->cpu == CPU_AMD64 ? 0xF048 : image->cpu == CPU_ARM64 ? 0x3FF80000 : 0xFF0;
}

// The most that glibc's descriptor of a thread takes.
enum { DESCRIPTOR_SIZE = 2368 };
