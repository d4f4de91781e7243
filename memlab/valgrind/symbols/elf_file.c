// SPDX-License-Identifier: GPL-2.0-or-later
// Reads parts of a loaded executable or library from its file.

#include "symbols/elf_file.h"

#include "platform/names.h"

#include "pub_tool_aspacemgr.h"
#include "pub_tool_libcfile.h"
#include "pub_tool_vki.h"

enum { MAX_TEXT = 1024, MAX_READ = 1 << 30, SYMBOLS_AT_ONCE = 1024 };

static const Extent whole_file = {0, ~0ULL >> 1};

static Bool read_exactly(const ElfFile* file, ULong at, void* buffer, SizeT size)
{
   return elf_read(file, whole_file, at, buffer, size) == size;
}

Bool elf_open(ElfFile* file, const DebugInfo* object)
{
   const NSegment* code = VG_(am_find_nsegment)(VG_(DebugInfo_get_text_avma)(object));
   if (!code || code->kind != SkFileC)
      return False;
   file->fd = VG_(fd_open)(VG_(DebugInfo_get_filename)(object), VKI_O_RDONLY | VKI_O_NONBLOCK, 0);
   if (file->fd < 0)
      return False;
   struct vg_stat status;
   if (VG_(fstat)(file->fd, &status) == 0 && status.ino == code->ino &&
          read_exactly(file, 0, &file->header, sizeof file->header)) {
      file->size = status.size;
      return True;
   }
   elf_close(file);
   return False;
}

void elf_close(const ElfFile* file)
{
   VG_(close)(file->fd);
}

SizeT elf_read(const ElfFile* file, Extent extent, ULong at, void* buffer, SizeT capacity)
{
   if (at >= extent.size || VG_(lseek)(file->fd, extent.offset + at, VKI_SEEK_SET) < 0)
      return 0;
   Int count = VG_(read)(file->fd, buffer, MIN_OF(MIN_OF(capacity, MAX_READ), extent.size - at));
   return MAX_OF(count, 0);
}

const HChar* elf_read_text(const ElfFile* file, Extent extent, ULong at)
{
   HChar text[MAX_TEXT];
   text[elf_read(file, extent, at, text, sizeof text - 1)] = '\0';
   return text[0] ? name_intern(text) : NULL;
}

static Bool read_section(const ElfFile* file, UInt index, ELF_TYPE(Shdr) * section)
{
   return index < file->header.e_shnum &&
      read_exactly(file, file->header.e_shoff + index * sizeof *section, section, sizeof *section);
}

static Bool is_readable(const ElfFile* file, const ELF_TYPE(Shdr) * section)
{
   return section->sh_type != SHT_NOBITS && !(section->sh_flags & SHF_COMPRESSED) &&
      section->sh_offset <= file->size && section->sh_size <= file->size - section->sh_offset;
}

Extent elf_section(const ElfFile* file, const HChar* name)
{
   ELF_TYPE(Shdr) section;
   if (!read_section(file, file->header.e_shstrndx, &section))
      return (Extent){0};
   HChar names[4 * MAX_TEXT];
   SizeT size = elf_read(file, (Extent){section.sh_offset, section.sh_size}, 0, names, sizeof names - 1);
   names[size] = '\0';
   // The sections that are not loaded come last.
   for (UInt i = file->header.e_shnum; i-- > 0 && read_section(file, i, &section);)
      if (section.sh_name < size && VG_STREQ(names + section.sh_name, name) && is_readable(file, &section))
         return (Extent){section.sh_offset, section.sh_size};
   return (Extent){0};
}

ElfSymbols elf_symbols(const ElfFile* file, UInt type, Extent* names)
{
   static ELF_TYPE(Sym) batch[SYMBOLS_AT_ONCE];
   Extent table = elf_section(file, ".symtab");
   *names = elf_section(file, table.size ? ".strtab" : ".dynstr");
   table = table.size ? table : elf_section(file, ".dynsym");
   ElfSymbols symbols = {0};
   for (ULong at = 0, size; (size = elf_read(file, table, at, batch, sizeof batch)); at += sizeof batch)
      for (SizeT i = 0; i < size / sizeof batch[0]; i++)
         if (ELF32_ST_TYPE(batch[i].st_info) == type && batch[i].st_shndx != SHN_UNDEF)
            vector_push(&symbols, batch[i]);
   return symbols;
}

Bool elf_segment(const ElfFile* file, UInt type, ELF_TYPE(Phdr) * segment)
{
   for (UInt i = 0; i < file->header.e_phnum; i++)
      if (read_exactly(file, file->header.e_phoff + i * sizeof *segment, segment, sizeof *segment) &&
         segment->p_type == type)
         return True;
   return False;
}
