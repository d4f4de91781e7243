// SPDX-License-Identifier: GPL-2.0-or-later
// Opens a core file, and the files whose code and constants it leaves out.

#include "inspector/cores/core_image.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/support/quantity.h"
#include "image/sources/mappings.h"
#include "inspector/cores/core_regions.h"
#include "inspector/objects/object_files.h"
#include "inspector/target/refusal.h"

#define LARGEST_SEGMENT_OF_OBJECT (1ULL << 36)

typedef struct {
   const HChar* path; // NULL if the regions are of no object
   ObjectHead head;
   Int file;
   const HChar* place; // for Region.file
} Object;

static Int open_or_refuse(const HChar* path)
{
   Int file = object_file_open(AT_FDCWD, path);
   if (file < 0)
      refuse("%s: %s", path, access(path, R_OK) != 0 ? strerror(errno) : "not a regular file");
   return file;
}

static void open_program(const CoreSources* sources, Bool has_head, Object* object)
{
   object->file = open_or_refuse(sources->program);
   object->place = realpath(sources->program, NULL);
   if (has_head && !object_file_matches(object->file, &object->head))
      refuse(
         "%s is not the build that wrote %s, which ran as %s", sources->program, sources->path, object->path);
}

static void open_named_file(const CoreSources* sources, Bool has_head, Bool is_program, Object* object)
{
   HChar path[2 * PATH_MAX];
   text_format(path, sizeof path, "%s%s", sources->sysroot ? sources->sysroot : "", object->path);
   object->file = object_file_open(AT_FDCWD, path);
   if (!has_head || (object->file >= 0 && object_file_matches(object->file, &object->head)))
      return;
   const HChar* fault = object->file < 0 ? "is missing" : "is another build";
   if (is_program)
      refuse("%s %s; name the program that wrote %s after it", path, fault, sources->path);
   remark(
      "%s %s, so names from it are missing; --sysroot names a folder with the right libraries", path, fault);
   close(object->file);
   object->file = -1;
   object->place = "";
}

// The first page of each object is in the core file, unless coredump_filter says otherwise.
static Object find_object(const CoreSources* sources, const Image* image, const Region* first)
{
   Object object = {first->path, .file = -1};
   Bool has_head = image_read(image, first->start, object.head.bytes, HEAD_SIZE);
   Bool is_program = text_equals(first->path, image->executable);
   if (has_head && !object_head_is_elf(&object.head))
      return (Object){.file = -1};
   if (is_program && sources->program)
      open_program(sources, has_head, &object);
   else
      open_named_file(sources, has_head, is_program, &object);
   if (!has_head &&
      (pread(object.file, object.head.bytes, HEAD_SIZE, 0) <= 0 || !object_head_is_elf(&object.head)))
      object.path = NULL;
   return object;
}

static void fill_region(const Image* image, const Object* object, Region* region)
{
   SizeT size = region->end - region->start;
   region->file = object->place;
   if (!region->bytes)
      region->is_executable =
         (object_segment_flags(&object->head, region->offset, image->page_size) & PF_X) != 0;
   if (object->file < 0 || !region->is_readable || (ULong)size > LARGEST_SEGMENT_OF_OBJECT)
      return;
   UChar* bytes =
      mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
   if (bytes == MAP_FAILED)
      return;
   for (SizeT at = 0; region->bytes && region->pages && at < size; at += image->page_size) {
      UChar* page = &region->pages[at / image->page_size];
      if (*page & PAGE_AT_HAND)
         memcpy(bytes + at, region->bytes + at, image->page_size);
      else if (region->offset + at == 0 || region->is_executable)
         *page = 0; // what a truncated core file lacks here is as in the file
   }
   region->bytes = bytes;
   object_file_fill(object->file, region, image->page_size);
}

static void fill_objects(const CoreSources* sources, Image* image)
{
   Object object = {.file = -1};
   vector_for_each (region, &image->regions) {
      if (!region_is_of_file(region) || region->is_shared)
         continue;
      if (region->offset == 0 && !(object.path && text_equals(object.path, region->path))) {
         close(object.file);
         object = find_object(sources, image, region);
      }
      if (object.path && text_equals(object.path, region->path))
         fill_region(image, &object, region);
   }
   close(object.file);
}

// A core file does not say when its process started. Two cores of one process have the stack at one place.
static void describe(const CoreFile* core, const struct stat* status, Process* process)
{
   text_format(process->id, sizeof process->id, "%d-%lx", core->pid, core->stack);
   process->pid = core->pid;
   process->parent_pid = core->parent_pid;
   process->started_ms = status->st_mtim.tv_sec * 1000ULL + status->st_mtim.tv_nsec / 1000000;
   HChar* rest = text_copy(core->command);
   for (HChar* word; (word = strsep(&rest, " "));)
      if (*word)
         vector_push(&process->command, word);
}

void core_image_load(const CoreSources* sources, CoreFile* core, Process* process)
{
   Int file = open_or_refuse(sources->path);
   struct stat status = {0};
   fstat(file, &status);
   const UChar* bytes = mmap(NULL, MAX_OF(status.st_size, 1), PROT_READ, MAP_PRIVATE, file, 0);
   if (bytes == MAP_FAILED)
      refuse("%s: %s", sources->path, strerror(errno));
   const HChar* fault = core_file_parse(core, bytes, status.st_size);
   if (fault)
      refuse("%s %s", sources->path, fault);
   if (core->missing_bytes)
      remark("%s is cut short: it has %s of %s. See 'ulimit -c', or ExternalSizeMax in coredump.conf",
         sources->path, quantity_size_text(core->size).text,
         quantity_size_text(core->size + core->missing_bytes).text);
   core_make_regions(core, file);
   close(file);

   const Region* program = image_region_at(&core->image, core->program_headers);
   if (!program || !region_is_of_file(program))
      refuse("%s is damaged: it does not say where its program was loaded", sources->path);
   core->image.executable = program->path;
   core->image.root = sources->sysroot;
   fill_objects(sources, &core->image);
   describe(core, &status, process);
}
