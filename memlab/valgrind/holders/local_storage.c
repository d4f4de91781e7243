// SPDX-License-Identifier: GPL-2.0-or-later
// The size of each thread's local variables, and the names of the executable's.

#include "holders/local_storage.h"

#include "capture/objects.h"
#include "core/support/vector.h"
#include "holders/data_symbols.h"
#include "platform/tls.h"
#include "symbols/elf_file.h"

#include "pub_tool_threadstate.h"

typedef struct {
   UWord offset;
   SizeT size;
   const HChar* name;
} Variable;

// What glibc sets aside next to the thread pointer, for libraries that are loaded later and insist on it.
enum { SPARE_SIZE = 1664 };

static VECTOR(const DebugInfo*) unread_objects;
static SizeT total_size = SPARE_SIZE;
static SizeT executable_size, executable_alignment;
static VECTOR(Variable) variables;

static void read_variables(const ElfFile* file)
{
   Extent names;
   ElfSymbols symbols = elf_symbols(file, STT_TLS, &names);
   vector_for_each (symbol, &symbols)
      vector_push(&variables,
         (Variable){symbol->st_value, symbol->st_size, elf_read_text(file, names, symbol->st_name)});
   vector_free(&symbols);
}

static void add_object(const DebugInfo* object)
{
   ElfFile file;
   ELF_TYPE(Phdr) storage;
   if (!elf_open(&file, object))
      return;
   if (elf_segment(&file, PT_TLS, &storage)) {
      SizeT alignment = MAX_OF(storage.p_align, 1);
      total_size += storage.p_memsz + alignment;
      if (object == data_symbols_executable()) {
         executable_size = VG_ROUNDUP(storage.p_memsz, alignment);
         executable_alignment = alignment;
         read_variables(&file);
      }
   }
   elf_close(&file);
}

// The loader sets the thread pointer once it has the first libraries, which are never unloaded. The variables
// of later ones are on the heap.
static void on_object_loaded(const DebugInfo* object)
{
   ThreadId tid = VG_(get_running_tid)();
   if (tid == VG_INVALID_THREADID || !cpu_thread_pointer(tid))
      vector_push(&unread_objects, object);
}

void local_storage_start(void)
{
   objects_subscribe(on_object_loaded, NULL);
}

void local_storage_prepare(void)
{
   vector_for_each (object, &unread_objects)
      add_object(*object);
   vector_free(&unread_objects);
}

SizeT local_storage_size(void)
{
   return total_size;
}

Range local_storage_of_executable(Addr thread_pointer)
{
   Addr start = cpu_executable_storage(thread_pointer, executable_size, executable_alignment);
   return (Range){start, start + executable_size};
}

const HChar* local_storage_symbol(Addr offset, Addr* start)
{
   vector_for_each (variable, &variables) {
      if (offset - variable->offset < variable->size) {
         *start = variable->offset;
         return variable->name;
      }
   }
   return NULL;
}
