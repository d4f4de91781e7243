// SPDX-License-Identifier: GPL-2.0-or-later
// Finds and opens an executable or a library, and its debug information.
//
// libdwfl could search too, but it would also ask the servers in $DEBUGINFOD_URLS.

#include "analyser/objects.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

typedef LIST(const char*) Paths;

Objects all_objects;
static Paths debug_folders;
static const char* root = "";

void objects_set_root(const char* path)
{
   root = text_format("%s", path);
}

void objects_add_debug_folder(const char* path)
{
   list_push(&debug_folders, (const char*)text_format("%s", path));
}

Object* objects_add(unsigned number, const char* build_id, const char* path)
{
   Object* object = allocate(sizeof(Object));
   *object =
      (Object){.number = number, .path = text_format("%s", path), .build_id = text_format("%s", build_id)};
   list_push(&all_objects, object);
   return object;
}

Object* objects_find(unsigned number)
{
   list_for_each (object, &all_objects)
      if ((*object)->number == number)
         return *object;
   return NULL;
}

// The descriptor stays open, because libdw finds the folder of split debug information through it.
Elf* elf_open(const char* path)
{
   struct stat status;
   if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
      return NULL;
   int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
   Elf* file = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ_MMAP, NULL);
   if (file && elf_kind(file) == ELF_K_ELF)
      return file;
   elf_end(file);
   if (fd >= 0)
      close(fd);
   return NULL;
}

Elf_Scn* elf_section(Elf* file, const char* name)
{
   size_t names;
   if (!file || elf_getshdrstrndx(file, &names) != 0)
      return NULL;
   for (Elf_Scn* section = NULL; (section = elf_nextscn(file, section));) {
      GElf_Shdr header;
      const char* found = gelf_getshdr(section, &header) ? elf_strptr(file, names, header.sh_name) : NULL;
      if (found && header.sh_type != SHT_NOBITS && strcmp(found, name) == 0)
         return section;
   }
   return NULL;
}

static const char* hexadecimal(const unsigned char* bytes, ssize_t length)
{
   char* text = allocate(length > 0 ? 2 * length + 1 : 1);
   for (ssize_t i = 0; i < 2 * length; i++)
      text[i] = "0123456789abcdef"[bytes[i / 2] >> (i % 2 ? 0 : 4) & 15];
   return text;
}

static bool has_build_id(Elf* file, const char* build_id)
{
   const void* bytes = NULL;
   ssize_t length = dwelf_elf_gnu_build_id(file, &bytes);
   return strcmp(hexadecimal(bytes, length), build_id) == 0;
}

static bool has_dwarf(Elf* file)
{
   return elf_section(file, ".debug_info") || elf_section(file, ".zdebug_info");
}

static void add_by_build_id(Paths* paths, const char* folder, const char* build_id)
{
   if (strlen(build_id) > 2)
      list_push(
         paths, (const char*)text_format("%s/.build-id/%.2s/%s.debug", folder, build_id, build_id + 2));
}

// A debug folder may be a flat one, a copy of the target's root, or a copy of its /usr/lib/debug.
static void add_in_debug_folders(Paths* paths, const char* path)
{
   list_for_each (folder, &debug_folders) {
      const char* const forms[] = {text_format("%s/%s", *folder, path),
         text_format("%s/%s", *folder, path_file_name(path)),
         text_format("%s/usr/lib/debug/%s", *folder, path)};
      for (size_t i = 0; i < COUNT_OF(forms); i++)
         list_push(paths, forms[i]);
   }
}

typedef struct {
   const char* build_id;
   const char* path;
} DebugFile;

static LIST(DebugFile) debug_files;

static int note_debug_file(const char* path, const struct stat* status, int kind, struct FTW* place)
{
   int fd = S_ISREG(status->st_mode) ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
   if (fd < 0)
      return 0;
   Elf* file = elf_begin(fd, ELF_C_READ_MMAP, NULL);
   const void* bytes;
   ssize_t length = has_dwarf(file) ? dwelf_elf_gnu_build_id(file, &bytes) : 0;
   if (length > 0)
      list_push(&debug_files, (DebugFile){hexadecimal(bytes, length), text_format("%s", path)});
   elf_end(file);
   close(fd);
   return 0;
}

// The last resort, which finds a file under any name and at any depth.
static const char* search_debug_folders(const char* build_id)
{
   static size_t n_searched;
   for (; n_searched < debug_folders.count; n_searched++)
      nftw(text_format("%s/.", debug_folders.items[n_searched]), note_debug_file, 16, FTW_PHYS);
   list_for_each (file, &debug_files)
      if (strcmp(file->build_id, build_id) == 0)
         return file->path;
   return NULL;
}

static Paths paths_by_build_id(const char* build_id)
{
   Paths paths = {0};
   list_for_each (folder, &debug_folders) {
      add_by_build_id(&paths, *folder, build_id);
      add_by_build_id(&paths, text_format("%s/usr/lib/debug", *folder), build_id);
   }
   if (*root)
      add_by_build_id(&paths, text_format("%s/usr/lib/debug", root), build_id);
   add_by_build_id(&paths, "/usr/lib/debug", build_id);
   return paths;
}

static void note_machine(Object* object, Elf* file)
{
   GElf_Ehdr header;
   object->word_size = gelf_getclass(file) == ELFCLASS32 ? 4 : 8;
   object->machine = gelf_getehdr(file, &header) ? header.e_machine : EM_NONE;
}

Elf* object_file(Object* object)
{
   if (object->was_opened)
      return object->file;
   object->was_opened = true;
   Paths paths = {0};
   list_push(&paths, object->source ?: text_format("%s%s", root, object->path));
   // Without a build id, nothing shows that a file in another place is the same.
   if (*object->build_id) {
      list_push(&paths, object->path);
      add_in_debug_folders(&paths, object->path);
   }
   for (size_t i = 0; i < paths.count && !object->file; i++) {
      Elf* file = elf_open(paths.items[i]);
      if (file && has_build_id(file, object->build_id)) {
         object->file = file;
         note_machine(object, file);
      } else if (file) {
         object->has_other_build = true;
      }
   }
   free(paths.items);
   return object->file;
}

static bool has_checksum(Elf* file, GElf_Word checksum)
{
   size_t size;
   const char* bytes = elf_rawfile(file, &size);
   return bytes && crc32_z(0, (const Bytef*)bytes, size) == checksum;
}

static Elf* find_debug_file(Object* object, const char** found_path)
{
   *found_path = object->path;
   if (has_dwarf(object_file(object)))
      return object->file;
   GElf_Word checksum = 0;
   const char* link = object->file ? dwelf_elf_gnu_debuglink(object->file, &checksum) : NULL;
   const char* folder = dirname(text_format("%s", object->path));
   const char* linked = link ? text_format("%s/%s", folder, link) : text_format("%s.debug", object->path);
   Paths paths = paths_by_build_id(object->build_id);
   list_push(&paths, (const char*)text_format("%s%s", root, linked));
   list_push(&paths, (const char*)text_format("%s%s/.debug/%s", root, folder, path_file_name(linked)));
   list_push(&paths, (const char*)text_format("%s/usr/lib/debug/%s", root, linked));
   add_in_debug_folders(&paths, linked);
   add_in_debug_folders(&paths, object->path);
   Elf* found = NULL;
   for (size_t i = 0; i < paths.count && !found; i++) {
      Elf* file = elf_open(paths.items[i]);
      if (!file)
         continue;
      if (*object->build_id ? !has_build_id(file, object->build_id)
                            : !link || !has_checksum(file, checksum)) {
         object->has_other_build = true;
      } else if (has_dwarf(file)) {
         found = file;
         *found_path = paths.items[i];
      }
   }
   free(paths.items);
   if (!found && (*found_path = search_debug_folders(object->build_id)))
      found = elf_open(*found_path);
   return found;
}

// dwz moves what several objects have in common to one more file. False if that file is missing.
static bool attach_common_file(Dwarf* dwarf, const char* debug_path)
{
   const char* name;
   const void* bytes;
   ssize_t length = dwelf_dwarf_gnu_debugaltlink(dwarf, &name, &bytes);
   if (length <= 0)
      return true;
   const char* build_id = hexadecimal(bytes, length);
   Paths paths = paths_by_build_id(build_id);
   const char* real_path = realpath(debug_path, NULL);
   const char* folder = dirname(text_format("%s", real_path ? real_path : debug_path));
   list_push(&paths, name[0] == '/' ? name : text_format("%s/%s", folder, name));
   Dwarf* common = NULL;
   for (size_t i = 0; i < paths.count && !common; i++) {
      Elf* file = elf_open(paths.items[i]);
      common = file && has_build_id(file, build_id) ? dwarf_begin_elf(file, DWARF_C_READ, NULL) : NULL;
   }
   free(paths.items);
   const char* elsewhere = common ? NULL : search_debug_folders(build_id);
   if (elsewhere)
      common = dwarf_begin_elf(elf_open(elsewhere), DWARF_C_READ, NULL);
   if (common)
      dwarf_setalt(dwarf, common);
   return common;
}

static Elf* object_debug_file(Object* object)
{
   if (!object->was_searched)
      object->debug_file = find_debug_file(object, &object->debug_path);
   object->was_searched = true;
   if (object->debug_file)
      note_machine(object, object->debug_file);
   return object->debug_file;
}

Dwarf* object_dwarf(Object* object)
{
   if (object->was_read || object->is_runtime)
      return object->dwarf;
   object->was_read = true;
   Dwarf* dwarf = object_debug_file(object) ? dwarf_begin_elf(object->debug_file, DWARF_C_READ, NULL) : NULL;
   object->dwarf = dwarf && attach_common_file(dwarf, object->debug_path) ? dwarf : NULL;
   return object->dwarf;
}

Object* object_in_full(Object* object)
{
   if (object->is_runtime && !object->twin) {
      object->twin = allocate(sizeof(Object));
      *object->twin = (Object){object->number, object->path, object->build_id, object->source};
   }
   return object->twin ?: object;
}

static bool read_symbols(Object* object, Elf* file, const char* table)
{
   Elf_Scn* section = elf_section(file, table);
   Elf_Data* data = section ? elf_getdata(section, NULL) : NULL;
   GElf_Shdr header;
   if (!data || !gelf_getshdr(section, &header))
      return false;
   GElf_Sym entry;
   for (int i = 0; gelf_getsym(data, i, &entry); i++) {
      Symbol symbol = {entry.st_value, entry.st_size, elf_strptr(file, header.sh_link, entry.st_name),
         GELF_ST_TYPE(entry.st_info)};
      // The lowest bit marks Thumb code.
      if (object->machine == EM_ARM && symbol.kind == STT_FUNC)
         symbol.start &= ~1ULL;
      if (symbol.name && symbol.size > 0 && entry.st_shndx != SHN_UNDEF)
         list_push(&object->symbols, symbol);
   }
   return true;
}

// Of several names for one place, the shortest without its version sorts last, and is the one that is found.
static int compare_symbols(const void* left, const void* right)
{
   const Symbol* a = left;
   const Symbol* b = right;
   if (a->kind != b->kind)
      return COMPARE(a->kind, b->kind);
   if (a->start != b->start)
      return COMPARE(a->start, b->start);
   if (a->size != b->size)
      return COMPARE(a->size, b->size);
   size_t a_length = strcspn(a->name, "@");
   size_t b_length = strcspn(b->name, "@");
   return a_length != b_length ? COMPARE(b_length, a_length) : strcmp(b->name, a->name);
}

// Sorting would be most of a short run's work. So the symbols first go into small buckets, which are in
// order.
static void sort_symbols(Symbol* symbols, size_t count)
{
   enum { N_KINDS = 16, BUCKETS_OF_A_KIND = 2048 };
   uint64_t highest = 0;
   for (size_t i = 0; i < count; i++)
      highest = symbols[i].start > highest ? symbols[i].start : highest;
   uint64_t width = highest / BUCKETS_OF_A_KIND + 1;
   uint32_t* ends = allocate((N_KINDS * BUCKETS_OF_A_KIND + 1) * sizeof *ends);
   Symbol* unsorted = memcpy(allocate(count * sizeof *symbols), symbols, count * sizeof *symbols);
   for (size_t i = 0; i < count; i++)
      ends[unsorted[i].kind * BUCKETS_OF_A_KIND + unsorted[i].start / width + 1]++;
   for (size_t bucket = 1; bucket < N_KINDS * BUCKETS_OF_A_KIND; bucket++)
      ends[bucket] += ends[bucket - 1];
   for (size_t i = 0; i < count; i++)
      symbols[ends[unsorted[i].kind * BUCKETS_OF_A_KIND + unsorted[i].start / width]++] = unsorted[i];
   for (size_t bucket = 0, start = 0; start < count; start = ends[bucket++])
      if (ends[bucket] - start > 1)
         qsort(symbols + start, ends[bucket] - start, sizeof *symbols, compare_symbols);
   free(unsorted);
   free(ends);
}

// How many symbols are of an earlier kind, or start at or below the address.
static size_t count_symbols_up_to(Object* object, int kind, uint64_t address)
{
   if (!object->symbols.count) {
      if (!read_symbols(object, object_file(object), ".symtab") &&
         !read_symbols(object, object_debug_file(object), ".symtab"))
         read_symbols(object, object->file, ".dynsym");
      list_push(&object->symbols, (Symbol){.name = ""});
      sort_symbols(object->symbols.items, object->symbols.count);
   }
   size_t n_before = 0;
   for (size_t high = object->symbols.count; n_before < high;) {
      size_t middle = n_before + (high - n_before) / 2;
      const Symbol* symbol = &object->symbols.items[middle];
      if (symbol->kind < kind || (symbol->kind == kind && symbol->start <= address))
         n_before = middle + 1;
      else
         high = middle;
   }
   return n_before;
}

uint64_t object_next_symbol(Object* object, int kind, uint64_t address)
{
   size_t next = count_symbols_up_to(object, kind, address);
   return next < object->symbols.count && object->symbols.items[next].kind == kind
      ? object->symbols.items[next].start
      : 0;
}

const Symbol* object_symbol(Object* object, int kind, uint64_t address)
{
   size_t n_before = count_symbols_up_to(object, kind, address);
   const Symbol* symbol = n_before ? &object->symbols.items[n_before - 1] : NULL;
   return symbol && symbol->kind == kind && address - symbol->start < symbol->size ? symbol : NULL;
}
