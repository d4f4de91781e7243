// SPDX-License-Identifier: GPL-2.0-or-later
// Looks for a way in which the program could reach a vendor's own interface.
//
// This is settled before the first allocation, because a later call may ask about any earlier block.

#include "interception/vendors.h"

#include "setup/options.h"
#include "symbols/elf_file.h"

#include "pub_tool_aspacemgr.h"
#include "pub_tool_libcproc.h"
#include "pub_tool_seqmatch.h"

enum { MAX_PATTERNS = 16, SYMBOLS_AT_ONCE = 64 };

typedef const HChar* Patterns[MAX_PATTERNS];

static const struct {
   const HChar* name;
   Patterns symbols;
   Patterns variables; // these turn on a profiler or statistics, which must see the real blocks
} vendors[N_VENDORS] = {
   [VENDOR_JEMALLOC] = {"jemalloc",
      {"?allocx", "sdallocx", "mallctl*", "malloc_stats_print", "je_*", "_rjem_*"}, {"MALLOC_CONF"}},
   [VENDOR_TCMALLOC] = {"tcmalloc",
      {"tc_*", "*MallocExtension*", "*MallocHook*", "_ZN22TCMallocImplementation*", "*HeapProfile*",
         "*HeapLeakChecker*"},
      {"HEAPPROFILE", "MALLOCSTATS"}},
   [VENDOR_MIMALLOC] = {"mimalloc", {"mi_*", "reallocarr", "_aligned_malloc", "malloc_good_size"},
      {"MIMALLOC_SHOW_STATS", "MIMALLOC_VERBOSE"}},
};

static const Patterns loader_functions = {"dlopen", "dlmopen", "dlsym", "dlvsym"};

static const HChar* variable_given[N_VENDORS];

void vendors_start(void)
{
   for (Vendor vendor = 0; vendor < N_VENDORS; vendor++)
      for (const HChar* const* variable = vendors[vendor].variables; *variable; variable++)
         if (VG_(getenv)(*variable))
            variable_given[vendor] = *variable;
}

static Bool matches_any(const HChar* const* patterns, const HChar* text)
{
   for (; *patterns; patterns++)
      if (VG_(string_match)(*patterns, text))
         return True;
   return False;
}

Vendor vendor_of_name(const HChar* symbol)
{
   for (Vendor vendor = 0; vendor < N_VENDORS; vendor++)
      if (matches_any(vendors[vendor].symbols, symbol))
         return vendor;
   return VENDOR_NONE;
}

Bool vendor_is_alone_in(const DebugInfo* object)
{
   static const Patterns sonames = {"libjemalloc*", "libtcmalloc*", "libmimalloc*"};
   return matches_any(sonames, VG_(DebugInfo_get_soname)(object));
}

static Bool explain(Vendor vendor, const HChar* subject, const HChar* verb, const HChar* object)
{
   if (options_allow_remarks())
      VG_(umsg)("%s runs for real and memlab watches it, because %s %s%s.\n\n", vendors[vendor].name, subject,
         verb, object);
   return True;
}

// tcmalloc has jemalloc's nallocx too. A program that defines a fallback for a function also calls it.
static Bool is_use_of(Vendor vendor, const HChar* name)
{
   return vendor_of_name(name) == vendor || VG_STREQ(name, "nallocx");
}

// The first dynamic symbol that is part of the vendor's interface, or with VENDOR_NONE the first import of a
// function such as dlopen. Free it.
static HChar* find_symbol(const ElfFile* file, Vendor vendor)
{
   Extent table = elf_section(file, ".dynsym");
   Extent strings = elf_section(file, ".dynstr");
   HChar* names = VG_(calloc)("memlab.imports", strings.size + 1, 1);
   elf_read(file, strings, 0, names, strings.size);
   ELF_TYPE(Sym) batch[SYMBOLS_AT_ONCE];
   HChar* found = NULL;
   for (ULong at = 0, size; !found && (size = elf_read(file, table, at, batch, sizeof batch)); at += size) {
      for (SizeT i = 0; !found && i < size / sizeof batch[0]; i++) {
         const HChar* name = names + MIN_OF(batch[i].st_name, strings.size);
         Bool is_import = batch[i].st_shndx == SHN_UNDEF;
         Bool is_fallback = ELF32_ST_BIND(batch[i].st_info) == STB_WEAK && name[0] != '_';
         if (vendor ? (is_import || is_fallback) && is_use_of(vendor, name)
                    : is_import && matches_any(loader_functions, name))
            found = VG_(strdup)("memlab.imports", name);
      }
   }
   VG_(free)(names);
   return found;
}

static Bool object_imports(Vendor vendor, const DebugInfo* object, Vendor wanted)
{
   const NSegment* code = VG_(am_find_nsegment)(VG_(DebugInfo_get_text_avma)(object));
   if (!code || code->kind != SkFileC)
      return False;
   const HChar* path = VG_(DebugInfo_get_filename)(object);
   ElfFile file;
   if (!elf_open(&file, object))
      return !wanted && explain(vendor, path, "cannot be read", "");
   HChar* symbol = find_symbol(&file, wanted);
   elf_close(&file);
   if (!symbol)
      return False;
   explain(vendor, path, "imports ", symbol);
   VG_(free)(symbol);
   return True;
}

static Bool any_object_imports(Vendor vendor, Vendor wanted)
{
   for (const DebugInfo* object = VG_(next_DebugInfo)(NULL); object; object = VG_(next_DebugInfo)(object))
      if (!vendor_is_alone_in(object) && object_imports(vendor, object, wanted))
         return True;
   return False;
}

Bool vendor_must_run(Vendor vendor, const DebugInfo* object, Bool came_late, Bool needs_proof)
{
   const HChar* path = VG_(DebugInfo_get_filename)(object);
   // Calls within one object leave no import behind.
   if (!vendor_is_alone_in(object))
      return explain(vendor, path, "has it linked in", "");
   if (came_late)
      return explain(vendor, path, "came by dlopen", "");
   if (any_object_imports(vendor, vendor))
      return True;
   if (needs_proof)
      return False;
   if (variable_given[vendor])
      return explain(vendor, variable_given[vendor], "is set", "");
   return any_object_imports(vendor, VENDOR_NONE);
}
