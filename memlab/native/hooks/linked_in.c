// SPDX-License-Identifier: GPL-2.0-or-later
// Searches the names of the executable's symbols. Nothing in the section headers is trusted, as the loader
// does not need them.

#include "native/hooks/linked_in.h"

#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/system/calls.h"

#ifdef __NR_mmap2
#define MAP_FILE_PAGES(...) SYSTEM_CALL(mmap2, __VA_ARGS__)
#else
#define MAP_FILE_PAGES(...) SYSTEM_CALL(mmap, __VA_ARGS__)
#endif

static Bool fits(ULong offset, ULong bytes, SizeT size)
{
   return offset <= size && bytes <= size - offset;
}

static Bool has_name(const UChar* file, SizeT size)
{
   static const HChar plain[] = "\0je_mallocx", of_rust[] = "_rjem_mallocx";
   const ElfW(Ehdr)* header = (const ElfW(Ehdr)*)file;
   if (size < sizeof *header || header->e_shoff % sizeof(Addr) != 0 ||
      !fits(header->e_shoff, header->e_shnum * sizeof(ElfW(Shdr)), size))
      return False;
   const ElfW(Shdr)* sections = (const ElfW(Shdr)*)(file + header->e_shoff);
   for (UInt i = 0; i < header->e_shnum; i++) {
      if (sections[i].sh_type != SHT_SYMTAB || sections[i].sh_link >= header->e_shnum)
         continue;
      const ElfW(Shdr)* names = &sections[sections[i].sh_link];
      return fits(names->sh_offset, names->sh_size, size) &&
         (memmem(file + names->sh_offset, names->sh_size, plain, sizeof plain) ||
            memmem(file + names->sh_offset, names->sh_size, of_rust, sizeof of_rust));
   }
   return False;
}

Bool executable_has_prefixed_jemalloc(void)
{
   long fd = SYSTEM_CALL(openat, AT_FDCWD, "/proc/self/exe", O_RDONLY | O_CLOEXEC);
   if (fd < 0)
      return False;
   long size = SYSTEM_CALL(lseek, fd, 0, SEEK_END);
   long file = MAP_FILE_PAGES(0, size, PROT_READ, MAP_PRIVATE, fd);
   SYSTEM_CALL(close, fd);
   if (system_call_failed(file))
      return False;
   Bool is_found = has_name((const UChar*)file, size);
   SYSTEM_CALL(munmap, file, size);
   return is_found;
}
