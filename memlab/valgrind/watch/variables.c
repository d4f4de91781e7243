// SPDX-License-Identifier: GPL-2.0-or-later
// Matches the data symbols of each loaded object against the variables that specs read.
//
// The first object that has a name wins, as it does for the loader: an executable's copy of a library's
// variable is the one in use.

#include "watch/variables.h"

#include "capture/objects.h"
#include "platform/internals.h"
#include "platform/tls.h"
#include "symbols/elf_file.h"
#include "watch/expression_parser.h"
#include "watch/function_names.h"

#include "pub_tool_threadstate.h"

static Bool is_symbol_of(const SpecVariable* variable, const HChar* symbol)
{
   SizeT length = VG_(strlen)(variable->name);
   if (VG_STREQN(length, symbol, variable->name))
      return !symbol[length] || symbol[length] == '@';
   const HChar* scope_end = VG_(strrchr)(variable->name, ':');
   if (symbol[0] != '_' || !VG_(strstr)(symbol, scope_end ? scope_end + 1 : variable->name))
      return False;
   const HChar* demangled;
   VG_(demangle)(True, False, symbol, &demangled);
   NameParts wanted = name_parts_of(variable->name);
   NameParts found = name_parts_of(demangled);
   Bool matches = name_parts_match(&wanted, &found);
   name_parts_free(&wanted);
   name_parts_free(&found);
   return matches;
}

static void offer(const DebugInfo* object, const HChar* symbol, Addr address, Bool is_thread_local)
{
   vector_for_each (item, &spec_variables) {
      SpecVariable* variable = *item;
      if (!variable->code && symbol && is_symbol_of(variable, symbol)) {
         variable->code = VG_(DebugInfo_get_text_avma)(object);
         variable->address = address;
         variable->is_thread_local = is_thread_local;
         variable->was_found = True;
      }
   }
}

static void offer_globals(const DebugInfo* object)
{
   for (Int i = 0, count = VG_(DebugInfo_syms_howmany)(object); i < count; i++) {
      SymbolAddresses addresses;
      const HChar* name;
      const HChar** aliases;
      Bool is_text;
      VG_(DebugInfo_syms_getidx)(object, i, &addresses, NULL, &name, &aliases, &is_text, NULL, NULL);
      for (; !is_text && name; name = aliases ? *aliases++ : NULL)
         offer(object, name, addresses.main, False);
   }
}

// Only the executable's lie at a known distance from the thread pointer.
static void offer_thread_locals(const DebugInfo* executable)
{
   ElfFile file;
   ELF_TYPE(Phdr) storage;
   if (!elf_open(&file, executable))
      return;
   if (elf_segment(&file, PT_TLS, &storage)) {
      SizeT alignment = MAX_OF(storage.p_align, 1);
      Addr distance = cpu_executable_storage(0, VG_ROUNDUP(storage.p_memsz, alignment), alignment);
      Extent names;
      ElfSymbols symbols = elf_symbols(&file, STT_TLS, &names);
      vector_for_each (symbol, &symbols)
         offer(executable, elf_read_text(&file, names, symbol->st_name), distance + symbol->st_value, True);
      vector_free(&symbols);
   }
   elf_close(&file);
}

static void on_object_loaded(const DebugInfo* object)
{
   offer_globals(object);
   // A library need not have a soname either, but it comes after the executable.
   static Bool has_executable;
   if (!has_executable && VG_STREQ(VG_(DebugInfo_get_soname)(object), "NONE")) {
      has_executable = True;
      offer_thread_locals(object);
   }
}

static void on_object_unloaded(Addr start, Addr end)
{
   vector_for_each (variable, &spec_variables)
      if ((*variable)->code - start < end - start)
         (*variable)->code = 0;
}

void variables_start(void)
{
   if (spec_variables.count > 0)
      objects_subscribe(on_object_loaded, on_object_unloaded);
}

Addr variable_address(const SpecVariable* variable)
{
   if (!variable->code)
      return 0;
   return variable->address + (variable->is_thread_local ? cpu_thread_pointer(VG_(get_running_tid)()) : 0);
}
