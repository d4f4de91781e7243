// SPDX-License-Identifier: GPL-2.0-or-later
// Finds the threads that are inside an allocator.

#include "image/walkers/held_words.h"

#include "image/unwinding/image_frames.h"

enum {
   MAX_FRAMES = 64,       // a signal handler may have interrupted the allocator
   MAX_UNSURE_FRAMES = 4, // where the allocator's code cannot be told from the program's
   MAX_FRAME_BYTES = 8192,
   UNKNOWN_FRAME_BYTES = 512,
   RED_ZONE = 128,
};

static void add_stack_words(Survey* survey, Range range, HeldWords* words)
{
   for (Addr address = WORD_BELOW(range.start); address < range.end; address += WORD)
      vector_push(words, word_at(&survey->reader, address));
}

static void add_thread(Survey* survey, const ImageThread* thread, const ImageFrames* frames, HeldWords* words)
{
   for (SizeT i = 0; i < MAX_REGISTERS; i++)
      vector_push(words, thread->registers[i]);
   vector_for_each (word, &thread->vectors)
      vector_push(words, *word);
   Bool is_interrupted = True;
   vector_for_each (frame, frames) {
      SizeT size = frame->cfa >= frame->sp ? frame->cfa - frame->sp : UNKNOWN_FRAME_BYTES;
      Addr end = frame->sp + MIN_OF(size, MAX_FRAME_BYTES);
      Bool has_red_zone = is_interrupted && survey->image->cpu == CPU_AMD64;
      if (end < (Addr)-WORD)
         add_stack_words(survey, (Range){frame->sp - (has_red_zone ? RED_ZONE : 0), end}, words);
      is_interrupted = frame->is_signal_frame;
   }
}

static Int compare_words(const void* a, const void* b)
{
   return COMPARE(*(const UWord*)a, *(const UWord*)b);
}

void held_words_collect(
   Survey* survey, const LoadedObject* object, Range code, const HChar* idle_name, HeldWords* words)
{
   Bool is_unsure = object->is_program && code.start == object->code.start && code.end == object->code.end;
   ImageUnwinder* unwinder = image_unwinder_open(survey->image);
   ImageFrames frames = {0};
   vector_for_each (thread, &survey->image->threads) {
      if (idle_name && strncmp(thread->name.text, idle_name, sizeof thread->name.text) == 0)
         continue;
      frames.count = 0;
      image_unwind(unwinder, thread, is_unsure ? MAX_UNSURE_FRAMES : MAX_FRAMES, &frames);
      while (frames.count > 0 && !range_has(code, frames.items[frames.count - 1].ip))
         frames.count--;
      if (frames.count > 0)
         add_thread(survey, thread, &frames, words);
   }
   vector_free(&frames);
   image_unwinder_close(unwinder);
   vector_sort(words, compare_words);
}

UWord held_word_in(const HeldWords* words, Range range)
{
   SizeT low = 0;
   for (SizeT high = words->count; low < high;) {
      SizeT middle = low + (high - low) / 2;
      if (words->items[middle] < range.start)
         low = middle + 1;
      else
         high = middle;
   }
   return low < words->count && words->items[low] < range.end ? words->items[low] : 0;
}
