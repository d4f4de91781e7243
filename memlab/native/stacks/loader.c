// SPDX-License-Identifier: GPL-2.0-or-later
// Asks the loader's list of objects, without its lock.
//
// dl_iterate_phdr would wait for a thread in dlopen, which may be waiting for us. So this reads the list that
// debuggers read. An object whose code is on our stack cannot go away, but any other can.

#include "native/stacks/loader.h"

#include <fcntl.h>
#include <sys/auxv.h>

#include "common/system/calls.h"

enum { MAX_OBJECTS_LISTED = 1 << 16, MAX_ATTEMPTS = 64 };

static struct {
   Addr headers;
   UInt n_headers;
   const HChar* path;
   SizeT page_size;
} program;

void loader_start(void)
{
   program.headers = getauxval(AT_PHDR);
   program.n_headers = getauxval(AT_PHNUM);
   program.path = (const HChar*)getauxval(AT_EXECFN);
   program.page_size = getauxval(AT_PAGESZ);
}

// A library's first segment is at its bias. The program itself may be linked for any address.
static Bool describe(Memory* memory, const struct link_map* record, Addr bias, LoaderObject* object)
{
   object->record = record;
   if (record == _r_debug.r_map)
      object->headers = (ProgramHeaders){memory, program.headers, program.n_headers, bias};
   else if (!program_headers_open(memory, bias, &object->headers))
      return False;
   object->tables = program_headers_tables(&object->headers);
   return object->tables.code_end != 0;
}

// Finds the record with the highest bias that is not above the address. False if the list changed meanwhile,
// which shows as a record that does not point back.
static Bool try_search(Memory* memory, Addr address, const struct link_map** best, Addr* best_bias)
{
   *best = NULL;
   *best_bias = 0;
   const struct link_map* previous = NULL;
   const struct link_map* record = _r_debug.r_map;
   for (UInt count = 0; record && count < MAX_OBJECTS_LISTED; count++) {
      struct link_map copy;
      if (!memory->read(memory, (Addr)record, &copy, sizeof copy))
         return False;
      __atomic_thread_fence(__ATOMIC_ACQUIRE);
      if (copy.l_prev != previous)
         return False;
      if (copy.l_addr <= address && copy.l_addr > *best_bias) {
         *best = record;
         *best_bias = copy.l_addr;
      }
      previous = record;
      record = copy.l_next;
   }
   return True;
}

static const struct link_map* search(Memory* memory, Addr address, Addr* bias)
{
   const struct link_map* record;
   for (UInt attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
      if (try_search(memory, address, &record, bias))
         break;
      SYSTEM_CALL(sched_yield);
   }
   return record;
}

static Bool has_code_at(const LoaderObject* object, Addr address)
{
   return address >= object->tables.code_start && address < object->tables.code_end;
}

Bool loader_find(Memory* memory, Addr address, LoaderObject* object)
{
   Addr bias;
   const struct link_map* record = search(memory, address, &bias);
   if (record && describe(memory, record, bias, object) && has_code_at(object, address))
      return True;
   record = _r_debug.r_map;
   return record && describe(memory, record, record->l_addr, object) && has_code_at(object, address);
}

Bool loader_has(Memory* memory, const struct link_map* record, Addr bias)
{
   Addr found_bias;
   return record == _r_debug.r_map || (search(memory, bias, &found_bias) == record && found_bias == bias);
}

void loader_visit(Memory* memory, void (*visit)(const LoaderObject* object))
{
   LoaderObject object;
   for (const struct link_map* record = _r_debug.r_map; record; record = record->l_next)
      if (describe(memory, record, record->l_addr, &object))
         visit(&object);
}

static Bool read_mapped_path(const LoaderObject* object, HChar path[PATH_BYTES])
{
   Segment first = {PT_NULL};
   for (UInt i = 0; i < object->headers.count && first.type != PT_LOAD; i++)
      first = program_headers_get(&object->headers, i);
   HChar link[64];
   text_format(link, sizeof link, "/proc/self/map_files/%lx-%lx", first.start & -program.page_size,
      (first.end + program.page_size - 1) & -program.page_size);
   long length = SYSTEM_CALL(readlinkat, AT_FDCWD, link, path, PATH_BYTES - 1);
   if (length <= 0)
      return False;
   path[length] = 0;
   static const HChar suffix[] = " (deleted)";
   if ((SizeT)length >= sizeof suffix && text_equals(path + length + 1 - sizeof suffix, suffix))
      path[length + 1 - sizeof suffix] = 0;
   return True;
}

void loader_path(const LoaderObject* object, HChar path[PATH_BYTES])
{
   if (read_mapped_path(object, path))
      return;
   const HChar* name = object->record == _r_debug.r_map ? program.path : object->record->l_name;
   if (!name || !strchr(name, '/')) {
      text_format(path, PATH_BYTES, "%s", object->record == _r_debug.r_map && name ? name : "[vdso]");
      return;
   }
   long length = name[0] == '/' ? 0 : SYSTEM_CALL(getcwd, path, PATH_BYTES - 1);
   length = MAX_OF(length, 0);
   if (length > 0)
      path[length - 1] = '/';
   text_format(path + length, PATH_BYTES - length, "%s", name);
}

static Bool find_build_id(Cursor* notes, HChar text[BUILD_ID_BYTES])
{
   while (notes->at < notes->end) {
      ULong name_size = cursor_unsigned(notes, 4);
      ULong size = cursor_unsigned(notes, 4);
      UInt type = cursor_unsigned(notes, 4);
      Cursor name = *notes;
      cursor_skip(notes, (name_size + 3) & ~3ULL);
      UInt owner = cursor_unsigned(&name, sizeof owner);
      if (type == NT_GNU_BUILD_ID && memcmp(&owner, ELF_NOTE_GNU, sizeof owner) == 0) {
         for (UInt i = 0; i < MIN_OF(size, BUILD_ID_BYTES / 2); i++)
            text_format(text + 2 * i, 3, "%02x", (UInt)cursor_unsigned(notes, 1));
         return True;
      }
      cursor_skip(notes, (size + 3) & ~3ULL);
   }
   return False;
}

void loader_build_id(const LoaderObject* object, HChar text[BUILD_ID_BYTES])
{
   text[0] = 0;
   for (UInt i = 0; i < object->headers.count; i++) {
      Segment segment = program_headers_get(&object->headers, i);
      if (segment.type == PT_NOTE &&
         find_build_id(&(Cursor){object->headers.memory, segment.start, segment.end}, text))
         return;
   }
}
