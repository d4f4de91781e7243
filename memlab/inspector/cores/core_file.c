// SPDX-License-Identifier: GPL-2.0-or-later
// Reads the headers and the notes of a core file.

#include "inspector/cores/core_file.h"

#include <elf.h>

#include "inspector/target/registers.h"

#define DAMAGED "is damaged: its headers contradict each other"
#define HIGHEST_ADDRESS (1ULL << 57)
#define MOST_MISSING_BYTES (1ULL << 40)

// Offsets in the kernel's elf_prstatus and elf_prpsinfo, which are the same on amd64 and arm64.
enum { STATUS_SIGNAL = 12, STATUS_TID = 32, STATUS_REGISTERS = 112 };
enum { INFO_PID = 24, INFO_PARENT = 28, INFO_NAME = 40, INFO_COMMAND = 56, INFO_SIZE = 136 };

typedef struct {
   const UChar* bytes;
   ULong size;
} Span;

// Cut to what there is.
static Span part_of(Span whole, ULong offset, ULong size)
{
   offset = MIN_OF(offset, whole.size);
   return (Span){whole.bytes + offset, MIN_OF(size, whole.size - offset)};
}

static Bool read_at(Span span, ULong offset, void* into, SizeT size)
{
   Span part = part_of(span, offset, size);
   return part.size == size && memcpy(into, part.bytes, size);
}

static ULong number_at(Span span, ULong offset, SizeT size)
{
   ULong number = 0;
   read_at(span, offset, &number, size);
   return number;
}

static void read_thread(CoreFile* core, Span status)
{
   ImageThread thread = {.tid = (Int)number_at(status, STATUS_TID, 4)};
   Span registers = part_of(status, STATUS_REGISTERS, status.size);
   thread_take_registers(&thread, core->image.cpu, NT_PRSTATUS, registers.bytes, registers.size);
   if (!core->image.threads.count)
      core->signal = (Int)number_at(status, STATUS_SIGNAL, 2);
   vector_push(&core->image.threads, thread);
}

static void read_process(CoreFile* core, Span info, ThreadName* name)
{
   core->pid = (Int)number_at(info, INFO_PID, 4);
   core->parent_pid = (Int)number_at(info, INFO_PARENT, 4);
   read_at(info, INFO_NAME, name->text, sizeof name->text - 1);
   read_at(info, INFO_COMMAND, core->command, INFO_SIZE - INFO_COMMAND);
}

static void read_auxiliary_vector(CoreFile* core, Span vector)
{
   for (ULong at = 0; at + 16 <= vector.size; at += 16) {
      ULong type = number_at(vector, at, 8);
      Addr value = (Addr)number_at(vector, at + 8, 8);
      if (type == AT_PAGESZ)
         core->image.page_size = value;
      else if (type == AT_PHDR)
         core->program_headers = value;
      else if (type == AT_SYSINFO_EHDR)
         core->vdso = value;
      else if (type == AT_RANDOM)
         core->stack = value;
   }
}

// The note has a count, the unit of its offsets, three numbers for each mapping, and then the paths.
static void read_files(CoreFile* core, Span note)
{
   ULong count = MIN_OF(number_at(note, 0, 8), note.size / 24);
   ULong unit = number_at(note, 8, 8);
   ULong path = 16 + count * 24;
   for (ULong at = 16; at < 16 + count * 24; at += 24) {
      ULong end = path;
      while (end < note.size && note.bytes[end])
         end++;
      if (end >= note.size)
         return;
      Range range = {(Addr)number_at(note, at, 8), (Addr)number_at(note, at + 8, 8)};
      vector_push(&core->files,
         (FileMapping){range, number_at(note, at + 16, 8) * unit, (const HChar*)note.bytes + path});
      path = end + 1;
   }
}

static void read_notes(CoreFile* core, Span notes, ThreadName* program_name)
{
   Elf64_Nhdr header;
   for (ULong at = 0; read_at(notes, at, &header, sizeof header);) {
      Span owner = part_of(notes, at + sizeof header, header.n_namesz);
      at += sizeof header + (header.n_namesz + 3ULL) / 4 * 4;
      Span note = part_of(notes, at, header.n_descsz);
      at += (header.n_descsz + 3ULL) / 4 * 4;
      if (note.size < header.n_descsz || owner.size < 4 ||
         (memcmp(owner.bytes, "CORE", 4) != 0 && memcmp(owner.bytes, "LINU", 4) != 0))
         continue;
      if (header.n_type == NT_PRSTATUS)
         read_thread(core, note);
      else if (header.n_type == NT_PRPSINFO)
         read_process(core, note, program_name);
      else if (header.n_type == NT_AUXV)
         read_auxiliary_vector(core, note);
      else if (header.n_type == NT_FILE)
         read_files(core, note);
      else if (core->image.threads.count)
         thread_take_registers(&core->image.threads.items[core->image.threads.count - 1], core->image.cpu,
            header.n_type, note.bytes, note.size);
   }
}

static const HChar* check_format(Span file, Elf64_Ehdr* header)
{
   static const struct {
      const HChar *magic, *answer;
   } compressions[] = {
#define COMPRESSED(tool) \
   "is compressed; unpack it with '" tool " -d', or get it with 'coredumpctl dump PID -o FILE'"
      {"\x28\xB5\x2F\xFD", COMPRESSED("zstd")},
      {"\x04\x22\x4D\x18", COMPRESSED("lz4")},
      {"\xFD\x37\x7A\x58", COMPRESSED("xz")},
      {"\x1F\x8B", COMPRESSED("gzip")},
   };
   if (!read_at(file, 0, header, sizeof *header))
      return "is too short to be a core file; see 'ulimit -c'";
   for (SizeT i = 0; i < COUNT_OF(compressions); i++)
      if (memcmp(header->e_ident, compressions[i].magic, strlen(compressions[i].magic)) == 0)
         return compressions[i].answer;
   if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
      return "is neither a process id nor a core file";
   if (header->e_type == ET_EXEC || header->e_type == ET_DYN)
      return "is a program; name the core file first, and then the program";
   if (sizeof(Addr) < 8 || header->e_ident[EI_CLASS] != ELFCLASS64 ||
      header->e_ident[EI_DATA] != ELFDATA2LSB ||
      (header->e_machine != EM_X86_64 && header->e_machine != EM_AARCH64))
      return "is for another CPU; memlab reads the core files of amd64 and arm64";
   if (header->e_type != ET_CORE)
      return "is not a core file";
   return header->e_phentsize == sizeof(Elf64_Phdr) ? NULL : DAMAGED;
}

// With too many segments for the header, a section has their number. It lies at the end of the file, but the
// notes follow the last program header.
static ULong count_segments(Span file, const Elf64_Ehdr* header)
{
   Elf64_Shdr section;
   Elf64_Phdr notes;
   if (header->e_phnum != PN_XNUM)
      return header->e_phnum;
   if (read_at(file, header->e_shoff, &section, sizeof section))
      return section.sh_info;
   return read_at(file, header->e_phoff, &notes, sizeof notes)
      ? (notes.p_offset - header->e_phoff) / sizeof notes
      : 0;
}

static const HChar* read_segments(
   CoreFile* core, Span file, const Elf64_Ehdr* header, ThreadName* program_name)
{
   ULong stored = 0;
   ULong count = count_segments(file, header);
   for (ULong i = 0; i < count; i++) {
      Elf64_Phdr segment;
      if (!read_at(part_of(file, header->e_phoff, file.size), i * sizeof segment, &segment, sizeof segment))
         return "ends inside its headers; see 'ulimit -c'";
      Span contents = part_of(file, segment.p_offset, segment.p_filesz);
      stored += contents.size;
      core->missing_bytes += MIN_OF(segment.p_filesz - contents.size, MOST_MISSING_BYTES);
      if (stored > file.size || core->missing_bytes >= MOST_MISSING_BYTES)
         return DAMAGED;
      if (segment.p_type == PT_NOTE)
         read_notes(core, contents, program_name);
      else if (segment.p_type == PT_LOAD && segment.p_memsz && segment.p_vaddr < HIGHEST_ADDRESS)
         vector_push(&core->segments,
            (Segment){{(Addr)segment.p_vaddr, (Addr)(segment.p_vaddr + segment.p_memsz)}, segment.p_flags,
               contents.bytes - file.bytes, segment.p_filesz, contents.size});
   }
   return NULL;
}

// A segment and a file's mapping both begin with their range.
static Int compare_starts(const void* a, const void* b)
{
   return COMPARE(((const Range*)a)->start, ((const Range*)b)->start);
}

static Bool follows(const CoreFile* core, Range range, Addr* previous_end)
{
   Bool is_sound = range.start >= *previous_end && range.start < range.end &&
      (ULong)range.end <= HIGHEST_ADDRESS && (range.start | range.end) % core->image.page_size == 0;
   *previous_end = range.end;
   return is_sound;
}

static Bool has_sound_layout(CoreFile* core)
{
   SizeT page_size = core->image.page_size;
   if (page_size != 4 << 10 && page_size != 16 << 10 && page_size != 64 << 10)
      return False;
   vector_sort(&core->segments, compare_starts);
   vector_sort(&core->files, compare_starts);
   Addr end = 0;
   vector_for_each (segment, &core->segments)
      if (!follows(core, segment->range, &end) || segment->dumped > end - segment->range.start)
         return False;
   end = 0;
   vector_for_each (file, &core->files)
      if (!follows(core, file->range, &end))
         return False;
   return True;
}

static Int compare_tids(const void* a, const void* b)
{
   return COMPARE(((const ImageThread*)a)->tid, ((const ImageThread*)b)->tid);
}

// The thread that crashed comes first in the file. A core file keeps no name but the first thread's.
static void number_threads(CoreFile* core, const ThreadName* program_name)
{
   vector_sort(&core->image.threads, compare_tids);
   UInt next = 2;
   vector_for_each (thread, &core->image.threads) {
      thread->number = thread->tid == core->pid ? 1 : next++;
      if (thread->tid == core->pid)
         thread->name = *program_name;
   }
}

const HChar* core_file_parse(CoreFile* core, const UChar* bytes, ULong size)
{
   *core = (CoreFile){bytes, size};
   Span file = {bytes, size};
   Elf64_Ehdr header;
   ThreadName program_name = {0};
   const HChar* fault = check_format(file, &header);
   if (fault)
      return fault;
   core->image.cpu = header.e_machine == EM_X86_64 ? CPU_AMD64 : CPU_ARM64;
   fault = read_segments(core, file, &header, &program_name);
   if (fault)
      return fault;
   if (!core->image.threads.count || !core->files.count || !core->image.page_size)
      return core->missing_bytes
         ? "is cut short, and has lost the notes that list its threads and its files"
         : "lacks the notes that list its threads and its files (NT_PRSTATUS and NT_FILE)";
   number_threads(core, &program_name);
   return has_sound_layout(core) ? NULL : DAMAGED;
}

void core_file_free(CoreFile* core)
{
   vector_for_each (thread, &core->image.threads)
      vector_free(&thread->vectors);
   vector_for_each (region, &core->image.regions) {
      host_free((void*)region->path);
      host_free(region->pages);
   }
   vector_free(&core->image.threads);
   vector_free(&core->image.regions);
   vector_free(&core->segments);
   vector_free(&core->files);
}
