// SPDX-License-Identifier: GPL-2.0-or-later
// Reads parts of a loaded executable or library from its file, for what Valgrind does not keep.

#pragma once

#include "core/support/vector.h"

#include "pub_tool_debuginfo.h"

#include <elf.h>

#if VG_WORDSIZE == 8
#define ELF_TYPE(name) Elf64_##name
#else
#define ELF_TYPE(name) Elf32_##name
#endif

typedef struct {
   Int fd;
   ULong size;
   ELF_TYPE(Ehdr) header;
} ElfFile;

// A part of the file. Its size is 0 if it is missing.
typedef struct {
   ULong offset;
   ULong size;
} Extent;

// False also if the file has been replaced since it was loaded.
Bool elf_open(ElfFile* file, const DebugInfo* object);
void elf_close(const ElfFile* file);

// Reads from `at` within the extent, and gives how many bytes there were.
SizeT elf_read(const ElfFile* file, Extent extent, ULong at, void* buffer, SizeT capacity);

// Interned, or NULL.
const HChar* elf_read_text(const ElfFile* file, Extent extent, ULong at);

// A section that is compressed, or does not fit in the file, counts as missing.
Extent elf_section(const ElfFile* file, const HChar* name);

typedef VECTOR(ELF_TYPE(Sym)) ElfSymbols;

// The defined symbols of one type, such as STT_TLS, and the table that has their names.
ElfSymbols elf_symbols(const ElfFile* file, UInt type, Extent* names);

Bool elf_segment(const ElfFile* file, UInt type, ELF_TYPE(Phdr) * segment);
