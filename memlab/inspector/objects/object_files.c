// SPDX-License-Identifier: GPL-2.0-or-later
// Checks that a file is the one that a process has loaded, and maps its pages into an image.

#include "inspector/objects/object_files.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "image/sources/mappings.h"

typedef struct {
   const UChar* bytes;
   SizeT size;
} Span;

Bool object_head_is_elf(const ObjectHead* head)
{
   return memcmp(head->bytes, ELFMAG, SELFMAG) == 0 && head->bytes[EI_CLASS] == ELFCLASS64;
}

static Span part_of(const ObjectHead* head, ULong offset, ULong size)
{
   return offset <= HEAD_SIZE && size <= HEAD_SIZE - offset ? (Span){head->bytes + offset, size}
                                                            : (Span){head->bytes, 0};
}

static Span program_headers(const ObjectHead* head)
{
   Elf64_Ehdr header;
   memcpy(&header, head->bytes, sizeof header);
   return part_of(head, header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr));
}

static Bool read_segment(const ObjectHead* head, SizeT index, Elf64_Phdr* segment)
{
   Span headers = program_headers(head);
   return index < headers.size / sizeof *segment &&
      memcpy(segment, headers.bytes + index * sizeof *segment, sizeof *segment);
}

static Span build_id(const ObjectHead* head)
{
   Elf64_Phdr segment;
   for (SizeT i = 0; read_segment(head, i, &segment); i++) {
      Span notes = part_of(head, segment.p_offset, segment.p_type == PT_NOTE ? segment.p_filesz : 0);
      for (ULong at = 0; at + sizeof(Elf64_Nhdr) <= notes.size;) {
         Elf64_Nhdr note;
         memcpy(&note, notes.bytes + at, sizeof note);
         at += sizeof note + (note.n_namesz + 3ULL) / 4 * 4;
         if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof "GNU")
            return part_of(head, segment.p_offset + at, note.n_descsz);
         at += (note.n_descsz + 3ULL) / 4 * 4;
      }
   }
   return (Span){head->bytes, 0};
}

static Bool spans_equal(Span a, Span b)
{
   return a.size == b.size && memcmp(a.bytes, b.bytes, a.size) == 0;
}

Bool object_file_matches(Int file, const ObjectHead* loaded)
{
   ObjectHead stored = {0};
   return pread(file, stored.bytes, HEAD_SIZE, 0) > 0 && object_head_is_elf(&stored) &&
      spans_equal(build_id(&stored), build_id(loaded)) &&
      (build_id(loaded).size || spans_equal(program_headers(&stored), program_headers(loaded)));
}

UInt object_segment_flags(const ObjectHead* head, ULong offset, SizeT page_size)
{
   UInt flags = 0;
   Elf64_Phdr segment;
   for (SizeT i = 0; read_segment(head, i, &segment); i++)
      if (segment.p_type == PT_LOAD && !(segment.p_flags & PF_W) && (segment.p_offset & -page_size) == offset)
         flags |= segment.p_flags;
   return flags;
}

const HChar* descriptor_path(Int descriptor)
{
   HChar path[48];
   text_format(path, sizeof path, "/proc/%d/fd/%d", getpid(), descriptor);
   return text_copy(path);
}

Int object_file_open(Int folder, const HChar* path)
{
   Int place = openat(folder, path, O_PATH | O_CLOEXEC);
   if (place < 0)
      return -1;
   HChar again[48];
   text_format(again, sizeof again, "/proc/self/fd/%d", place);
   struct stat status;
   Int file = fstat(place, &status) == 0 && S_ISREG(status.st_mode) ? open(again, O_RDONLY | O_CLOEXEC) : -1;
   close(place);
   return file;
}

void object_file_fill(Int file, Region* region, SizeT page_size)
{
   struct stat status;
   if (fstat(file, &status) != 0 || region->offset >= (ULong)status.st_size)
      return;
   SizeT n_pages =
      (MIN_OF(region->end - region->start, status.st_size - region->offset) + page_size - 1) / page_size;
   for (SizeT first = 0, end = 0; first < n_pages; first = ++end) {
      while (end < n_pages && !(region->pages && (region->pages[end] & (PAGE_AT_HAND | PAGE_MISSING))))
         end++;
      if (end > first &&
         mmap((void*)(region->bytes + first * page_size), (end - first) * page_size, PROT_READ,
            MAP_PRIVATE | MAP_FIXED, file, (off_t)(region->offset + first * page_size)) != MAP_FAILED)
         region_mark_pages(region, page_size, region->start + first * page_size,
            region->start + end * page_size, PAGE_AT_HAND);
   }
}

void path_drop_deleted_mark(HChar* path)
{
   static const HChar mark[] = " (deleted)";
   SizeT length = strlen(path);
   if (length > strlen(mark) && text_equals(path + length - strlen(mark), mark))
      path[length - strlen(mark)] = '\0';
}
