// SPDX-License-Identifier: GPL-2.0-or-later
// Finds the stacks of an image, and their dead parts.
//
// glibc keeps a descriptor at the top of each thread's stack. Three words in it give the start of the stack's
// memory, its size, and the size of the guard at its low end. They are called the extent here.

#include "image/examiner/thread_stacks.h"

#include "core/leaks/heuristics.h"
#include "core/stacks/answers.h"
#include "image/symbols/frame_names.h"

enum { WORD = sizeof(Addr), MAX_FRAMES = 256, LARGEST_LOCAL_STORAGE = 16 << 20 };

// The flags that say how far a thread has got with ending lie this far before the extent, on 64-bit CPUs.
enum { FLAGS_BEFORE_EXTENT = 0x388, IS_EXITING = 0x10, IS_JOINED = 0x20, ALL_FLAGS = 0xFF };

// Gives the stack without its guard, or an empty range if the words at the address are no extent.
static Range read_extent(const Region* region, Addr address, const UWord* words)
{
   Addr start = words[0] + words[2];
   Addr end = words[0] + words[1];
   Bool fits = words[0] && words[2] < words[1] && start >= words[0] && start >= region->start &&
      start < address && end > address && end <= region->end && end - address < LARGEST_LOCAL_STORAGE;
   return fits ? (Range){start, end} : (Range){0};
}

static Range bounds_of(const Image* image, const ImageThread* thread)
{
   const Region* region = image_region_at(image, thread->thread_pointer);
   Addr first = WORD_BELOW(thread->thread_pointer) - (image->cpu == CPU_AMD64 ? 0 : DESCRIPTOR_SIZE);
   for (Addr at = first; region && at < first + DESCRIPTOR_SIZE; at += WORD) {
      UWord words[3];
      Range stack = image_read(image, at, words, sizeof words) ? read_extent(region, at, words) : (Range){0};
      if (stack.end)
         return stack;
   }
   // That was the first thread, whose descriptor lies elsewhere.
   vector_for_each (other, &image->regions)
      if (other->path && text_equals(other->path, "[stack]") &&
         (thread->number == 1 || other == image_region_at(image, thread->sp)))
         return (Range){other->start, other->end};
   return (Range){0};
}

static Bool is_in_runtime(Addr ip)
{
   const ImageObject* object = image_object_at(image_symbols_objects(), ip);
   return object && object->binary->is_runtime;
}

// makecontext's code in the C library calls the program's function directly. A thread starts with two frames
// of the library, and the program with one of its own.
static Bool is_in_coroutine(const ImageFrames* frames)
{
   const ImageFrame* outermost = &frames->items[frames->count - 1];
   return frames->count >= 2 && frames->count < MAX_FRAMES && is_in_runtime(outermost->ip) &&
      !is_in_runtime(outermost[-1].ip);
}

// A coroutine or a signal handler may run in a local array, with live frames below it.
static void note_dead_part(Stacks* stacks, const Image* image, const ThreadStack* stack)
{
   Addr lowest = ~(Addr)0;
   vector_for_each (frame, &stack->frames)
      if (frame->sp >= stack->bounds.start && frame->sp < stack->bounds.end)
         lowest = MIN_OF(lowest, frame->sp);
   if (lowest != ~(Addr)0 && !is_in_coroutine(&stack->frames))
      ranges_add(&stacks->dead, stack->bounds.start, lowest - red_zone_of(image));
}

// How many of the caller's innermost frames are the recorder's, or the C library's from `exit` on.
static SizeT count_frames_of_call(Symbols* symbols, const ImageFrames* frames)
{
   SizeT count = 0;
   for (SizeT i = 0; i < frames->count && is_in_runtime(frames->items[i].ip); i++) {
      Addr ip = frames->items[i].ip;
      const Frame* frame = frame_at(symbols, symbols->resolve(symbols, PRESENT_EPOCH, ip));
      if (frame->function && text_equals(frame->function, "exit"))
         return i + 1;
      count += count == i && text_equals(image_object_at(image_symbols_objects(), ip)->name, RECORDER_NAME);
   }
   return count;
}

// Those frames lie over the ones that have just returned, and much of them is never written. Only the
// registers that they have saved can be the program's.
static void note_dead_slots(Stacks* stacks, Symbols* symbols, const Image* image, const ImageFrames* frames)
{
   ranges_add(&stacks->dead, frames->items[0].sp - red_zone_of(image), frames->items[0].sp);
   for (SizeT i = count_frames_of_call(symbols, frames); i-- > 0;) {
      const ImageFrame* frame = &frames->items[i];
      const Binary* binary = image_object_at(image_symbols_objects(), frame->ip)->binary;
      Answer answer = analyser_ask(symbols, "saved\t%u\t%lu", binary->file, frame->ip - binary->bias);
      if (!frame->cfa || frame->is_signal_frame || !answer_next_row(&answer))
         continue;
      Ranges saved = {0};
      while (answer_has_field(&answer)) {
         answer_number(&answer);
         Addr slot = frame->cfa + (Addr)answer_number(&answer);
         ranges_add(&saved, slot, slot + WORD);
      }
      ranges_settle(&saved);
      ranges_visit_gaps(&saved, frame->sp, frame->cfa, ranges_collect, &stacks->dead);
      vector_free(&saved);
   }
}

static void add_threads(Stacks* stacks, const Subject* subject, Symbols* symbols)
{
   const Image* image = subject->image;
   ImageUnwinder* unwinder = image_unwinder_open(image);
   vector_for_each (thread, &image->threads) {
      ThreadStack stack = {thread, .bounds = bounds_of(image, thread)};
      image_unwind(unwinder, thread, MAX_FRAMES, &stack.frames);
      note_dead_part(stacks, image, &stack);
      if (thread->tid == subject->caller)
         note_dead_slots(stacks, symbols, image, &stack.frames);
      ranges_add(&stacks->all, stack.bounds.start, stack.bounds.end);
      vector_push(&stacks->threads, stack);
   }
   image_unwinder_close(unwinder);
   ranges_settle(&stacks->all);
}

typedef struct {
   Stacks* stacks;
   const Subject* subject;
   const Region* region;
   Ranges found;
} Finder;

static Bool is_pointer_to_tls_table(const Image* image, Addr address)
{
   enum { FEWEST_ENTRIES = 14, MOST_ENTRIES = 1 << 16 };
   UWord table;
   UWord count;
   return image_read_word(image, address, &table) && table % WORD == 0 &&
      image_read_word(image, table - TLS_TABLE_OFFSET, &count) && count >= FEWEST_ENTRIES &&
      count < MOST_ENTRIES;
}

// Until a thread is joined, its descriptor has its result. Afterwards glibc needs only the table of its
// thread-local storage, for the next thread.
static void note_former_stack(Finder* finder, Range stack, Addr extent)
{
   const Image* image = finder->subject->image;
   Stacks* stacks = finder->stacks;
   UInt flags = 0;
   if (WORD != 8 || !image_read(image, extent - FLAGS_BEFORE_EXTENT, &flags, sizeof flags) ||
      flags > ALL_FLAGS)
      flags = 0;
   Bool may_be_forked =
      finder->subject->recorder != RECORDER_NATIVE || finder->subject->process->forked_from[0];
   ranges_add(&finder->found, stack.start, stack.end);
   if (may_be_forked && !(flags & IS_EXITING)) {
      ranges_add(&stacks->left_behind, stack.start, stack.end);
      return;
   }
   Range descriptor = {extent - (image->cpu == CPU_AMD64 ? 0x690 : 0x490), MIN_OF(extent + 1024, stack.end)};
   ranges_add(&stacks->dead, stack.start, descriptor.start);
   for (Addr at = descriptor.start; (flags & IS_JOINED) && at < descriptor.end; at += WORD)
      if (!is_pointer_to_tls_table(image, at))
         ranges_add(&stacks->dead, at, at + WORD);
   ranges_add(&stacks->dead, descriptor.end, stack.end);
}

// From the top down, since the stack itself may have a copy of the extent.
static void search_for_extent(Addr start, Addr end, void* context)
{
   Finder* finder = context;
   const Image* image = finder->subject->image;
   const Region* region = finder->region;
   for (Addr page = end & -image->page_size; page > start && !ranges_have(&finder->found, region->start);) {
      page -= image->page_size;
      if (!(region_page(image, region, page) & PAGE_AT_HAND))
         continue;
      const UWord* words = (const UWord*)(region->bytes + (page - region->start));
      for (SizeT i = image->page_size / WORD - 2; i-- > 0;) {
         Range stack = words[i] + words[i + 2] == region->start && words[i + 2] > 0
            ? read_extent(region, page + i * WORD, words + i)
            : (Range){0};
         if (stack.end) {
            note_former_stack(finder, stack, page + i * WORD);
            return;
         }
      }
   }
}

static void add_former_stacks(Stacks* stacks, const Subject* subject, const Ranges* heap)
{
   Finder finder = {stacks, subject};
   const Image* image = subject->image;
   for (SizeT i = 1; i < image->regions.count; i++) {
      const Region* region = finder.region = &image->regions.items[i];
      Bool has_guard = region[-1].end == region->start && !region[-1].is_readable;
      if (has_guard && region->is_writable && !region->is_shared &&
         !(region->path && region->path[0] == '/') && !ranges_have(&stacks->all, region->start))
         ranges_visit_gaps(heap, region->start, region->end, search_for_extent, &finder);
   }
   ranges_add_all(&stacks->all, &finder.found);
   vector_free(&finder.found);
}

void thread_stacks_find(Stacks* stacks, const Subject* subject, Symbols* symbols, const Ranges* heap)
{
   add_threads(stacks, subject, symbols);
   add_former_stacks(stacks, subject, heap);
   ranges_settle(&stacks->all);
   ranges_settle(&stacks->dead);
}

void thread_stacks_free(Stacks* stacks)
{
   vector_for_each (stack, &stacks->threads)
      vector_free(&stack->frames);
   vector_free(&stacks->threads);
   vector_free(&stacks->all);
   vector_free(&stacks->dead);
   vector_free(&stacks->left_behind);
}
