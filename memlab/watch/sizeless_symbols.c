// SPDX-License-Identifier: GPL-2.0-or-later
// Reads an ELF file's symbol tables.

#include "watch/sizeless_symbols.h"

#include "pub_tool_libcfile.h"
#include "pub_tool_vki.h"

#include <elf.h>

#if __SIZEOF_POINTER__ == 8
typedef Elf64_Ehdr FileHeader;
typedef Elf64_Shdr Section;
typedef Elf64_Sym Symbol;
#else
typedef Elf32_Ehdr FileHeader;
typedef Elf32_Shdr Section;
typedef Elf32_Sym Symbol;
#endif

enum { MAX_PART_SIZE = 1 << 30 };

// Gives that part of the file with a zero byte after it, or NULL.
static void* read_part(Int fd, SizeT offset, SizeT size)
{
   if (size > MAX_PART_SIZE || VG_(lseek)(fd, (Off64T)offset, VKI_SEEK_SET) < 0)
      return NULL;
   HChar* part = VG_(malloc)("memlab.elf", size + 1);
   part[size] = '\0';
   if (VG_(read)(fd, part, (Int)size) == (Int)size)
      return part;
   VG_(free)(part);
   return NULL;
}

static void visit_table(
   Int fd, const Section* table, const Section* strings, PtrdiffT bias, SymbolVisitor visit, void* context)
{
   Symbol* symbols = read_part(fd, table->sh_offset, table->sh_size);
   HChar* names = NULL;
   for (SizeT i = 0; symbols && i < table->sh_size / sizeof(Symbol); i++) {
      const Symbol* symbol = &symbols[i];
      if (ELF32_ST_TYPE(symbol->st_info) != STT_FUNC || symbol->st_size > 0 ||
         symbol->st_shndx == SHN_UNDEF || symbol->st_name >= strings->sh_size)
         continue;
      if (!names && !(names = read_part(fd, strings->sh_offset, strings->sh_size)))
         break;
      Bool is_global = ELF32_ST_BIND(symbol->st_info) != STB_LOCAL;
      visit(&(FunctionSymbol){names + symbol->st_name, symbol->st_value + bias, 0, is_global}, context);
   }
   VG_(free)(names);
   VG_(free)(symbols);
}

void sizeless_symbols_for_each(const DebugInfo* object, SymbolVisitor visit, void* context)
{
   Int fd = VG_(fd_open)(VG_(DebugInfo_get_filename)(object), VKI_O_RDONLY, 0);
   if (fd < 0)
      return;
   FileHeader* header = read_part(fd, 0, sizeof(FileHeader));
   Section* sections = header ? read_part(fd, header->e_shoff, header->e_shnum * sizeof(Section)) : NULL;
   for (UInt i = 0; sections && i < header->e_shnum; i++) {
      const Section* table = &sections[i];
      if ((table->sh_type == SHT_DYNSYM || table->sh_type == SHT_SYMTAB) && table->sh_link < header->e_shnum)
         visit_table(
            fd, table, &sections[table->sh_link], VG_(DebugInfo_get_text_bias)(object), visit, context);
   }
   VG_(free)(sections);
   VG_(free)(header);
   VG_(close)(fd);
}
