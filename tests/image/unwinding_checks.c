// SPDX-License-Identifier: GPL-2.0-or-later
// Usage: unwinding_checks CPU LIBRARY ROUNDS
// Unwinds made-up threads through the library: first as it is, and then with more and more of its tables
// damaged. It prints how many of the first threads had rules. No read may leave the image.

// lint-flags: -D_GNU_SOURCE -Wno-unused-parameter -Wno-missing-field-initializers

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

#include "image/unwinding/image_frames.h"
#include "image/unwinding/program_headers.h"

enum { PAGE = 4096, CODE = 0x10000000, STACK = 0x20000000, FILE_BYTES = 4 << 20, STACK_BYTES = 8 * PAGE };

static UChar file[FILE_BYTES], stack[STACK_BYTES], pages[FILE_BYTES / PAGE];

static Bool read_file(Memory* memory, Addr address, void* into, SizeT size)
{
   return address - CODE <= FILE_BYTES - size && memcpy(into, file + (address - CODE), size);
}

static Addr between(Addr start, Addr end)
{
   return start + random() % (end - start);
}

static UInt count_frames(const Image* image, const UnwindTables* tables)
{
   ImageThread thread = {.ip = between(tables->code_start, tables->code_end) & ~3UL, .sp = STACK + PAGE};
   for (UInt i = 0; i < MAX_REGISTERS; i++)
      thread.registers[i] = between(STACK + PAGE, STACK + 2 * PAGE) & ~7UL;
   ImageUnwinder* unwinder = image_unwinder_open(image);
   ImageFrames frames = {0};
   image_unwind(unwinder, &thread, 20, &frames);
   UInt count = frames.count;
   assert(count >= 1 && count <= 20 && frames.items[0].ip == thread.ip);
   vector_free(&frames);
   image_unwinder_close(unwinder);
   return count;
}

int main(int argc, char** argv)
{
   assert(argc == 4);
   Cpu cpu = (Cpu)strtol(argv[1], NULL, 10);
   SizeT size = fread(file, 1, sizeof file, fopen(argv[2], "rb"));
   long n_rounds = strtol(argv[3], NULL, 10);
   Memory memory = {read_file, cpu_facts(cpu).word_size};
   ProgramHeaders headers;
   assert(program_headers_open(&memory, CODE, &headers));
   UnwindTables tables = program_headers_tables(&headers);

   memset(pages, PAGE_AT_HAND, sizeof pages);
   Region regions[] = {{CODE, CODE + FILE_BYTES, .path = "/library", .bytes = file, .pages = pages},
      {STACK, STACK + STACK_BYTES, .is_writable = True, .bytes = stack, .pages = pages}};
   Image image = {cpu, PAGE, {regions, COUNT_OF(regions)}};
   for (UInt at = 0; at < STACK_BYTES; at += memory.word_size) {
      Addr word =
         random() % 4 ? between(tables.code_start, tables.code_end) : between(STACK, STACK + STACK_BYTES);
      memcpy(stack + at, &word, memory.word_size);
   }

   long n_with_caller = 0;
   for (long round = 0; round < n_rounds; round++)
      n_with_caller += count_frames(&image, &tables) > 1;
   printf("%ld\n", n_with_caller);

   // ARM's entries lie before their index, and the others after it.
   Addr index = (cpu == CPU_ARM ? tables.arm_index - 2 * PAGE : tables.eh_frame_header) - CODE;
   for (long round = 0; round < 4 * n_rounds; round++) {
      for (int i = 0; i < 4; i++)
         file[between(index + 16, MIN_OF(size, index + (cpu == CPU_ARM ? 4 : 48) * PAGE))] = random();
      count_frames(&image, &tables);
   }
   return 0;
}
