// SPDX-License-Identifier: GPL-2.0-or-later
// Takes the unchanged pages of objects from their files. Reading them from the process would make them
// resident there.

#include "inspector/copying/loaded_files.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "inspector/objects/object_files.h"
#include "inspector/target/refusal.h"

typedef struct {
   const Target* target;
   Int memory;
   Int root; // the process's
   Image* image;
} Search;

typedef struct {
   const Mapping* first;
   Int file;
   const HChar* place; // for Region.file
} Object;

static Int open_if_loaded(Int folder, const HChar* path, const ObjectHead* loaded)
{
   Int file = object_file_open(folder, path);
   if (file < 0 || object_file_matches(file, loaded))
      return file;
   close(file);
   return -1;
}

// Only root may use map_files. The path is from our root if the process has merely called chroot.
static Int open_object(const Search* search, const Region* region)
{
   ObjectHead loaded = {0};
   if (pread(search->memory, loaded.bytes, HEAD_SIZE, (off_t)region->start) <= 0 ||
      !object_head_is_elf(&loaded))
      return -1;
   HChar link[64];
   text_format(link, sizeof link, "map_files/%lx-%lx", region->start, region->end);
   Int file = open_if_loaded(search->target->folder, link, &loaded);
   if (file < 0 && text_equals(region->path, search->image->executable))
      file = open_if_loaded(search->target->folder, "exe", &loaded);
   if (file < 0)
      file = open_if_loaded(search->root, region->path + 1, &loaded);
   return file >= 0 ? file : open_if_loaded(AT_FDCWD, region->path, &loaded);
}

static Bool is_at_its_path(const Search* search, const HChar* path, Int file)
{
   HChar whole[2 * PATH_MAX];
   text_format(whole, sizeof whole, "%s%s", search->image->root ? search->image->root : "", path);
   struct stat there;
   struct stat opened;
   return stat(whole, &there) == 0 && fstat(file, &opened) == 0 && there.st_dev == opened.st_dev &&
      there.st_ino == opened.st_ino;
}

static Object find_object(const Search* search, const Mapping* first)
{
   Object object = {first, open_object(search, &first->region)};
   if (object.file < 0)
      object.place = "";
   else if (!is_at_its_path(search, first->region.path, object.file))
      object.place = descriptor_path(object.file);
   if (object.file < 0 && first->region.offset == 0 && !text_starts_with(first->region.path, "/memfd:"))
      remark("%s was deleted or replaced after it was loaded, so names from it are missing; root can still "
             "read it",
         first->region.path);
   return object;
}

static void leave_object(const Object* object)
{
   if (object->first && !object->place)
      close(object->file);
}

static void fill_from_process(const Search* search, Region* region)
{
   SizeT page_size = search->image->page_size;
   for (Addr page = region->start; page < region->end; page += page_size)
      if (!(region_page(search->image, region, page) & PAGE_AT_HAND) &&
         pread(search->memory, (UChar*)region->bytes + (page - region->start), page_size, (off_t)page) > 0)
         region_mark_pages(region, page_size, page, page + page_size, PAGE_AT_HAND);
}

void loaded_files_fill(const Target* target, Int memory, Mappings* mappings, Image* image)
{
   HChar* executable = host_alloc(PATH_MAX);
   if (readlinkat(target->folder, "exe", executable, PATH_MAX - 1) > 0)
      path_drop_deleted_mark(executable);
   image->executable = executable;
   Search search = {target, memory, openat(target->folder, "root", O_PATH | O_CLOEXEC), image};
   if (search.root >= 0 && !target_shares_namespace(target, "mnt"))
      image->root = descriptor_path(search.root);

   Object object = {0};
   vector_for_each (mapping, mappings) {
      Region* region = &mapping->region;
      if (region->path && text_equals(region->path, "[vdso]"))
         fill_from_process(&search, region);
      if (!mapping->is_of_object || !region_is_of_file(region))
         continue;
      path_drop_deleted_mark((HChar*)region->path);
      if (!object.first || object.first->inode != mapping->inode ||
         !text_equals(object.first->region.path, region->path)) {
         leave_object(&object);
         object = find_object(&search, mapping);
      }
      region->file = object.place;
      if (region->is_readable && object.file >= 0)
         object_file_fill(object.file, region, image->page_size);
      else if (region->is_readable)
         fill_from_process(&search, region);
   }
   leave_object(&object);
}
