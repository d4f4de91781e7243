// SPDX-License-Identifier: GPL-2.0-or-later
// The frames on the stack of an image's thread.

#include "image/unwinding/image_frames.h"

#include <fcntl.h>

#include "common/system/reading.h"
#include "core/support/word_map.h"
#include "image/unwinding/program_headers.h"
#include "image/unwinding/step.h"

enum { PIECE_BYTES = 4096 }; // no page is smaller

typedef struct {
   Bool is_known;
   UChar bytes[PIECE_BYTES];
} Piece;

struct ImageUnwinder {
   Unwinder unwinder;
   const Image* image;
   WordMap pieces; // of files, by the last address that each covers
};

static Bool read_file(const Image* image, const Region* region, Addr start, Piece* piece)
{
   HChar path[2 * PIECE_BYTES];
   const HChar* root = image->root ? image->root : "";
   SizeT root_length = strlen(root);
   SizeT length = strlen(region->path);
   if (root_length + length >= sizeof path)
      return False;
   memcpy(path, root, root_length); // NOLINT(bugprone-not-null-terminated-result)
   memcpy(path + root_length, region->path, length + 1);
   // A core file may name a pipe or a terminal.
   long file = SYSTEM_CALL(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
   if (file < 0)
      return False;
   long n_read = system_read_at(file, piece->bytes, PIECE_BYTES, region->offset + (start - region->start));
   SYSTEM_CALL(close, file);
   return n_read > 0;
}

// A snapshot has its code mapped, even where the file has been replaced or is out of reach.
static Bool read_own_mapping(const Region* region, Addr start, Piece* piece)
{
   if ((Addr)region->bytes != region->start || !system_can_read(start))
      return False;
   memcpy(piece->bytes, (const void*)start, PIECE_BYTES);
   return True;
}

static const Piece* piece_of_file(ImageUnwinder* self, Addr start)
{
   const Region* region = image_region_at(self->image, start);
   if (!region || !region->path || region->is_shared || region->is_writable)
      return NULL;
   UWord* slot = word_map_slot(&self->pieces, start + PIECE_BYTES - 1);
   if (!*slot) {
      Piece* piece = host_alloc(sizeof *piece);
      piece->is_known = read_own_mapping(region, start, piece) ||
         (region->path[0] == '/' && read_file(self->image, region, start, piece));
      *slot = (UWord)piece;
   }
   return ((const Piece*)*slot)->is_known ? (const Piece*)*slot : NULL;
}

static Bool read_memory(Memory* memory, Addr address, void* into, SizeT size)
{
   ImageUnwinder* self = (ImageUnwinder*)memory;
   for (UChar* to = into; size > 0;) {
      SizeT offset = address % PIECE_BYTES;
      SizeT step = MIN_OF(size, PIECE_BYTES - offset);
      const Region* region = image_region_at(self->image, address);
      const Piece* piece = region && !(region_page(self->image, region, address) & PAGE_AT_HAND)
         ? piece_of_file(self, address - offset)
         : NULL;
      if (piece)
         memcpy(to, piece->bytes + offset, step);
      else if (!image_read(self->image, address, to, step))
         return False;
      to += step;
      address += step;
      size -= step;
   }
   return True;
}

// Several segments of a small file may start in its first page, so each such mapping is tried as the header.
static Bool find_tables(Unwinder* unwinder, Addr address, UnwindTables* tables)
{
   const Image* image = ((ImageUnwinder*)unwinder)->image;
   const Region* code = image_region_at(image, address);
   if (!code || !code->path)
      return False;
   for (SizeT i = code - image->regions.items + 1; i-- > 0;) {
      const Region* region = &image->regions.items[i];
      if (region->path && strcmp(region->path, code->path) != 0)
         break;
      ProgramHeaders headers;
      if (!region->path || region->offset ||
         !program_headers_open(&unwinder->memory, region->start, &headers))
         continue;
      *tables = program_headers_tables(&headers);
      if (address >= tables->code_start && address < tables->code_end)
         return True;
   }
   return False;
}

ImageUnwinder* image_unwinder_open(const Image* image)
{
   ImageUnwinder* self = host_alloc(sizeof *self);
   self->unwinder = (Unwinder){{read_memory, cpu_facts(image->cpu).word_size}, image->cpu, 0, find_tables};
   self->image = image;
   Addr last = image->regions.count ? image->regions.items[image->regions.count - 1].end - 1 : 0;
   self->unwinder.address_mask = ~(Addr)0 >> (image->cpu == CPU_ARM64 ? __builtin_clzl(last | 1) : 0);
   return self;
}

void image_unwinder_close(ImageUnwinder* unwinder)
{
   for (SizeT i = 0; i < unwinder->pieces.capacity; i++)
      if (unwinder->pieces.entries[i].key)
         host_free((void*)unwinder->pieces.entries[i].value);
   word_map_free(&unwinder->pieces);
   host_free(unwinder);
}

void image_unwind(ImageUnwinder* unwinder, const ImageThread* thread, UInt max_frames, ImageFrames* frames)
{
   Cpu cpu = unwinder->image->cpu;
   CpuFacts facts = cpu_facts(cpu);
   Registers registers = {.known = (1ULL << facts.count) - 1, .ip = thread->ip, .was_interrupted = True};
   memcpy(registers.values, thread->registers, sizeof registers.values);
   registers.values[facts.sp] = thread->sp;
   for (UInt count = 1;; count++) {
      ImageFrame frame = {
         .ip = registers_place(cpu, &registers),
         .sp = registers.values[facts.sp],
         .fp = registers_have(&registers, facts.fp) ? registers.values[facts.fp] : 0,
      };
      Step step = unwinder_step(&unwinder->unwinder, &registers);
      Addr caller_sp = registers.values[facts.sp];
      frame.is_signal_frame = step == STEP_OVER_SIGNAL;
      if (step <= STEP_OVER_SIGNAL && caller_sp >= frame.sp &&
         image_region_at(unwinder->image, caller_sp - 1) == image_region_at(unwinder->image, frame.sp))
         frame.cfa = caller_sp;
      vector_push(frames, frame);
      if (step > STEP_OVER_SIGNAL || count >= max_frames)
         return;
   }
}
