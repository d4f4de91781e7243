// SPDX-License-Identifier: GPL-2.0-or-later
// Finds the executable and the libraries of an image.

#include "image/symbols/loaded_objects.h"

#include <link.h>

#include "core/stacks/binaries.h"
#include "core/support/bisect.h"

enum { MAX_SEGMENTS = 128, LONGEST_BUILD_ID = 64, LONGEST_NOTES = 4096, LONGEST_NAME_TABLE = 64 << 20 };

static const HChar* file_name(const HChar* path)
{
   const HChar* slash = strrchr(path, '/');
   return slash ? slash + 1 : path;
}

Bool object_path_is_of_runtime(const HChar* path)
{
   return binary_name_is_of_runtime(file_name(path)) || text_equals(file_name(path), RECORDER_NAME);
}

static void read_build_id(const Image* image, Addr notes, SizeT size, SizeT alignment, HChar* text)
{
   ElfW(Nhdr) note;
   for (SizeT at = 0;
        at < MIN_OF(size, LONGEST_NOTES) && image_read(image, notes + at, &note, sizeof note);) {
      if (note.n_namesz > LONGEST_NOTES || note.n_descsz > LONGEST_NOTES)
         return;
      SizeT contents = (at + sizeof note + note.n_namesz + alignment - 1) & -alignment;
      UChar bytes[LONGEST_BUILD_ID];
      if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof "GNU" && note.n_descsz <= sizeof bytes &&
         image_read(image, notes + contents, bytes, note.n_descsz))
         for (SizeT i = 0; i < note.n_descsz; i++)
            text_format(text + 2 * i, sizeof "00", "%02x", bytes[i]);
      at = (contents + note.n_descsz + alignment - 1) & -alignment;
   }
}

static void widen(Range* range, Addr start, Addr end)
{
   *range = (Range){range->end ? MIN_OF(range->start, start) : start, MAX_OF(range->end, end)};
}

static Bool read_object(const Image* image, const Region* region, Names* names, ImageObject* object)
{
   ElfW(Ehdr) header;
   ElfW(Phdr) segments[MAX_SEGMENTS];
   if (!image_read(image, region->start, &header, sizeof header) ||
      memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_phentsize != sizeof segments[0] ||
      header.e_phnum > MAX_SEGMENTS ||
      !image_read(image, region->start + header.e_phoff, segments, header.e_phnum * sizeof segments[0]))
      return False;
   Addr bias = 0;
   for (UInt i = header.e_phnum; i-- > 0;)
      if (segments[i].p_type == PT_LOAD)
         bias = region->start - (segments[i].p_vaddr - segments[i].p_offset);

   *object = (ImageObject){.file = region->file, .start = region->start, .end = region->end};
   HChar build_id[2 * LONGEST_BUILD_ID + 1] = "";
   Range code = {0};
   for (const ElfW(Phdr)* segment = segments; segment < segments + header.e_phnum; segment++) {
      Addr start = bias + segment->p_vaddr;
      Addr end = start + segment->p_memsz;
      if (segment->p_type == PT_LOAD) {
         object->end = MAX_OF(object->end, end);
         if (segment->p_flags & (PF_X | PF_W))
            widen(segment->p_flags & PF_X ? &code : &object->data, start, end);
      } else if (segment->p_type == PT_NOTE) {
         read_build_id(image, start, segment->p_memsz, segment->p_align == 8 ? 8 : 4, build_id);
      } else if (segment->p_type == PT_DYNAMIC) {
         object->dynamic = (Range){start, end};
      } else if (segment->p_type == PT_TLS) {
         object->tls_size = segment->p_memsz;
         object->tls_alignment = MAX_OF(segment->p_align, 1);
      }
   }
   const HChar* path = names_intern(names, region->path);
   object->name = file_name(path);
   object->facts = (Binary){0, path, names_intern(names, build_id), bias, code.start, code.end,
      .is_runtime = object_path_is_of_runtime(path)};
   // A program may also map a library only to read it, in one piece. qemu shows no code as executable.
   const Region* of_code = image_region_at(image, code.start);
   const Region* of_data = image_region_at(image, object->data.start);
   return of_code &&
      (of_code->is_executable ||
         (of_data && of_data != region && of_data->path && text_equals(of_data->path, region->path)));
}

ImageObjects image_objects_find(const Image* image, Names* names)
{
   ImageObjects objects = {0};
   Addr last_end = 0;
   vector_for_each (region, &image->regions) {
      ImageObject object;
      if (region->path && region->offset == 0 && !region->is_shared && region->start >= last_end &&
         (region->path[0] == '/' || text_equals(region->path, "[vdso]")) &&
         read_object(image, region, names, &object)) {
         vector_push(&objects, object);
         last_end = object.end;
      }
   }
   return objects;
}

const ImageObject* image_object_at(const ImageObjects* objects, Addr address)
{
   SizeT n_before = vector_bisect(objects, item, item->start <= address);
   return n_before > 0 && address < objects->items[n_before - 1].end ? &objects->items[n_before - 1] : NULL;
}

static UWord dynamic_value(const Image* image, const ImageObject* object, Long tag)
{
   ElfW(Dyn) entry;
   for (Addr at = object->dynamic.start;
        at < object->dynamic.end && image_read(image, at, &entry, sizeof entry) && entry.d_tag != DT_NULL;
        at += sizeof entry)
      if (entry.d_tag == tag)
         return entry.d_un.d_val;
   return 0;
}

Bool image_object_mentions(const Image* image, const ImageObject* object, const HChar* symbol)
{
   Addr table = dynamic_value(image, object, DT_STRTAB);
   SizeT size = dynamic_value(image, object, DT_STRSZ);
   // glibc adds the bias in place, unless the section is read-only.
   table += table < object->start ? object->facts.bias : 0;
   if (size > LONGEST_NAME_TABLE)
      return False;
   HChar* names = host_alloc(size + 1);
   Bool is_read = image_read(image, table, names, size);
   Bool is_found = False;
   // The linker lets a name share the end of a longer one.
   for (SizeT at = 0, wanted = strlen(symbol); is_read && !is_found && at < size; at++) {
      SizeT length = strlen(names + at);
      at += length;
      is_found = length >= wanted && text_equals(names + at - wanted, symbol);
   }
   host_free(names);
   return is_found;
}
