// SPDX-License-Identifier: GPL-2.0-or-later
// Reads the functions that Valgrind leaves out from an object's file.

#include "watch/sizeless_symbols.h"

#include "symbols/elf_file.h"

void sizeless_symbols_for_each(const DebugInfo* object, SymbolVisitor visit, void* context)
{
   ElfFile file;
   if (!elf_open(&file, object))
      return;
   Extent names;
   ElfSymbols symbols = elf_symbols(&file, STT_FUNC, &names);
   vector_for_each (symbol, &symbols) {
      const HChar* name = symbol->st_size == 0 ? elf_read_text(&file, names, symbol->st_name) : NULL;
      Addr start = symbol->st_value + VG_(DebugInfo_get_text_bias)(object);
      if (name)
         visit(&(FunctionSymbol){name, start, 0, ELF32_ST_BIND(symbol->st_info) != STB_LOCAL}, context);
   }
   vector_free(&symbols);
   elf_close(&file);
}
