// SPDX-License-Identifier: GPL-2.0-or-later
// Reads the program headers of a loaded object from memory.

#include "image/unwinding/program_headers.h"

#include <elf.h>

Segment program_headers_get(const ProgramHeaders* headers, UInt index)
{
   Memory* memory = headers->memory;
   if (memory->word_size == 4) {
      Elf32_Phdr it;
      if (memory->read(memory, headers->first + index * sizeof it, &it, sizeof it))
         return (Segment){
            it.p_type, it.p_flags, headers->bias + it.p_vaddr, headers->bias + it.p_vaddr + it.p_filesz};
   } else {
      Elf64_Phdr it;
      if (memory->read(memory, headers->first + index * sizeof it, &it, sizeof it))
         return (Segment){
            it.p_type, it.p_flags, headers->bias + it.p_vaddr, headers->bias + it.p_vaddr + it.p_filesz};
   }
   return (Segment){PT_NULL};
}

Bool program_headers_open(Memory* memory, Addr header, ProgramHeaders* headers)
{
   union {
      Elf32_Ehdr narrow;
      Elf64_Ehdr wide;
   } file;
   if (!memory->read(memory, header, &file, sizeof file) || memcmp(file.wide.e_ident, ELFMAG, SELFMAG) != 0)
      return False;
   *headers = memory->word_size == 4
      ? (ProgramHeaders){memory, header + file.narrow.e_phoff, file.narrow.e_phnum}
      : (ProgramHeaders){memory, header + file.wide.e_phoff, file.wide.e_phnum};
   // The first segment that is loaded begins with the file's header.
   for (UInt i = 0; i < headers->count; i++) {
      Segment segment = program_headers_get(headers, i);
      if (segment.type == PT_LOAD) {
         headers->bias = header - segment.start;
         return True;
      }
   }
   return False;
}

UnwindTables program_headers_tables(const ProgramHeaders* headers)
{
   UnwindTables tables = {0};
   for (UInt i = 0; i < headers->count; i++) {
      Segment segment = program_headers_get(headers, i);
      if (segment.type == PT_LOAD && (segment.flags & PF_X)) {
         tables.code_start = tables.code_end ? tables.code_start : segment.start;
         tables.code_end = segment.end;
      } else if (segment.type == PT_GNU_EH_FRAME) {
         tables.eh_frame_header = segment.start;
      } else if (segment.type == PT_ARM_EXIDX && headers->memory->word_size == 4) {
         tables.arm_index = segment.start;
         tables.arm_index_end = segment.end;
      }
   }
   return tables;
}
