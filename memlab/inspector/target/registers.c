// SPDX-License-Identifier: GPL-2.0-or-later
// Turns the kernel's sets of registers into a thread of an image.

#include "inspector/target/registers.h"

#include <elf.h>

enum { AMD64_IP = 16, AMD64_SP = 19, AMD64_FS_BASE = 21 };
enum { AMD64_XMM_START = 160, AMD64_XMM_END = 416, AMD64_WIDE_START = 576, AMD64_WIDE_END = 2688 };
enum { ARM64_SP = 31, ARM64_IP = 32, ARM64_VECTORS_END = 512 };

static UWord word_at(const UChar* set, SizeT index)
{
   ULong word;
   memcpy(&word, set + index * sizeof word, sizeof word);
   return (UWord)word;
}

static void take_vectors(ImageThread* thread, const UChar* set, SizeT start, SizeT end)
{
   for (SizeT index = start / sizeof(ULong); index < end / sizeof(ULong); index++)
      if (word_at(set, index))
         vector_push(&thread->vectors, word_at(set, index));
}

static void take_amd64(ImageThread* thread, UInt kind, const UChar* set, SizeT size)
{
   static const UChar by_dwarf_number[] = {
      10, 12, 11, 5, 13, 14, 4, AMD64_SP, 9, 8, 7, 6, 3, 2, 1, 0, AMD64_IP};
   if (kind == NT_PRSTATUS && size > AMD64_FS_BASE * sizeof(ULong) + 7) {
      for (UInt i = 0; i < COUNT_OF(by_dwarf_number); i++)
         thread->registers[i] = word_at(set, by_dwarf_number[i]);
      thread->ip = word_at(set, AMD64_IP);
      thread->sp = word_at(set, AMD64_SP);
      thread->thread_pointer = word_at(set, AMD64_FS_BASE);
   } else if (kind == NT_FPREGSET) {
      take_vectors(thread, set, AMD64_XMM_START, MIN_OF(size, AMD64_XMM_END));
   } else if (kind == NT_X86_XSTATE) {
      take_vectors(thread, set, AMD64_WIDE_START, MIN_OF(size, AMD64_WIDE_END));
   }
}

static void take_arm64(ImageThread* thread, UInt kind, const UChar* set, SizeT size)
{
   if (kind == NT_PRSTATUS && size > ARM64_IP * sizeof(ULong) + 7) {
      for (UInt i = 0; i <= ARM64_IP; i++)
         thread->registers[i] = word_at(set, i);
      thread->ip = word_at(set, ARM64_IP);
      thread->sp = word_at(set, ARM64_SP);
   } else if (kind == NT_FPREGSET) {
      take_vectors(thread, set, 0, MIN_OF(size, ARM64_VECTORS_END));
   } else if (kind == NT_ARM_TLS && size >= sizeof(ULong)) {
      thread->thread_pointer = word_at(set, 0);
   }
}

void thread_take_registers(ImageThread* thread, Cpu cpu, UInt kind, const UChar* set, SizeT size)
{
   (cpu == CPU_AMD64 ? take_amd64 : take_arm64)(thread, kind, set, size);
}
