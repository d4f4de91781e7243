// SPDX-License-Identifier: GPL-2.0-or-later
// Recognises a jemalloc and its version, with no symbols.

#include "image/walkers/jemalloc.h"

static const JemallocVersion known_versions[] = {
   {5, 1, 0, .state_shift = 16, .state_bits = 2, .cache_arena_offset = 48},
   {5, 2, 1, .state_shift = 16, .state_bits = 2, .cache_arena_offset = 72, .has_bin_shards = True},
   {5, 3, 0, .state_shift = 17, .state_bits = 3, .has_sliding_caches = True},
   {5, 3, 1, .state_shift = 17, .state_bits = 3, .has_sliding_caches = True, .has_exact_large_sizes = True},
};
static const HChar known_names[] = "5.1.0, 5.2.1, 5.3.0 and 5.3.1";

enum {
   MIN_SIZE_CLASSES = 200,
   VERSION_BYTES = 24,
   // Rust's crate is one commit past the release.
   MAX_COMMITS = 1,
};

// jemalloc has a table of its size classes. There are four for each power of two, and the last is the
// greatest that is below 2 to the 63rd.
static Bool read_size_classes(Jemalloc* jemalloc, Addr last)
{
   UInt count = 1;
   for (SizeT size = word_at(jemalloc->reader, last); size > 8; count++) {
      SizeT smaller = word_at(jemalloc->reader, last - count * WORD);
      if (count == MAX_SIZE_CLASSES - 1 || smaller >= size || smaller < size / 2 || smaller % 8 != 0)
         return False;
      size = smaller;
   }
   jemalloc->n_sizes = count;
   for (UInt i = 0; i < count; i++)
      jemalloc->sizes[i] = word_at(jemalloc->reader, last - (count - 1 - i) * WORD);
   return count >= MIN_SIZE_CLASSES;
}

static Bool find_size_classes(Jemalloc* jemalloc, Range variables)
{
   const UWord greatest = (UWord)7 << (8 * WORD - 4);
   for (Span span; next_span(jemalloc->survey->image, &variables, &span);)
      for (Addr at = span.start; at < span.end; at += WORD)
         if (word_of(span.bytes + (at - span.start)) == greatest && read_size_classes(jemalloc, at))
            return True;
   return False;
}

// Reads "5.3.0-0-g" as four numbers.
static Bool parse_version(const HChar* text, UInt numbers[4])
{
   for (SizeT i = 0; i < 4; i++) {
      const HChar* start = text;
      for (numbers[i] = 0; is_digit(*text) && text < start + 4; text++)
         numbers[i] = numbers[i] * 10 + (*text - '0');
      if (text == start || *text++ != "..--"[i])
         return False;
   }
   return *text == 'g';
}

// The version is a text as `git describe` gives it. A program may have others of that form, so the one
// nearest to jemalloc's messages is taken.
static Bool find_version(const Image* image, const LoadedObject* object, Addr messages, UInt numbers[4])
{
   SizeT nearest = ~(SizeT)0;
   for (UInt i = 0; i < object->n_constants; i++) {
      Range rest = object->constants[i];
      for (Span span; range_has(object->constants[i], messages) && next_span(image, &rest, &span);) {
         for (Addr at = span.start; at + VERSION_BYTES < span.end; at++) {
            const UChar* bytes = span.bytes + (at - span.start);
            SizeT distance = at < messages ? messages - at : at - messages;
            UInt found[4];
            if (bytes[2] == '.' && !is_digit((HChar)bytes[0]) && distance < nearest &&
               parse_version((const HChar*)bytes + 1, found)) {
               memcpy(numbers, found, sizeof found);
               nearest = distance;
            }
         }
      }
   }
   return nearest != ~(SizeT)0;
}

static const JemallocVersion* known_version(const UInt numbers[4])
{
   for (const JemallocVersion* known = known_versions; known < known_versions + COUNT_OF(known_versions);
        known++)
      if (known->major == numbers[0] && known->minor == numbers[1] && known->patch == numbers[2] &&
         numbers[3] <= MAX_COMMITS)
         return known;
   return NULL;
}

static Addr find_any_function(const Image* image, const LoadedObject* object)
{
   Addr function = object_symbol(image, object, "malloc_stats_print");
   return function ? function : object_symbol(image, object, "je_malloc_stats_print");
}

static void walk(Jemalloc* jemalloc, const LoadedObject* object)
{
   Survey* survey = jemalloc->survey;
   while (jemalloc->sizes[jemalloc->n_small_sizes] < (SizeT)4 << jemalloc->tree.page_shift)
      jemalloc->n_small_sizes++;
   jemalloc->code = object_allocator_code(survey->image, object, find_any_function(survey->image, object));
   held_words_collect(survey, object, jemalloc->code, "jemalloc_bg_thd", &jemalloc->held);
   jemalloc->arena_places = host_alloc(MAX_ARENA_NUMBERS * sizeof(UInt));
   jemalloc_walk_extents(jemalloc);
   jemalloc_withdraw_cached(jemalloc);
   host_free(jemalloc->arena_places);
   vector_free(&jemalloc->held);
}

Bool jemalloc_walk(Survey* survey, const LoadedObject* object, Bool is_essential, Bool* is_found)
{
   Jemalloc jemalloc = {survey, &survey->reader, object};
   // Since 5.2 the table is a variable, which is quicker to find than a text.
   Bool has_sizes = find_size_classes(&jemalloc, object->variables);
   Addr messages =
      has_sizes || is_essential ? object_find_text(survey->image, object, "<jemalloc>", ": Error") : 0;
   if (!messages)
      return True;
   for (UInt i = 0; i < object->n_constants && !has_sizes; i++)
      has_sizes = find_size_classes(
         &jemalloc, (Range){WORD_ABOVE(object->constants[i].start), WORD_BELOW(object->constants[i].end)});

   UInt numbers[4] = {0};
   HChar name[48] = "a jemalloc that does not name its version";
   if (find_version(survey->image, object, messages, numbers))
      text_format(name, sizeof name, numbers[3] > MAX_COMMITS ? "jemalloc %u.%u.%u-%u" : "jemalloc %u.%u.%u",
         numbers[0], numbers[1], numbers[2], numbers[3]);
   jemalloc.version = known_version(numbers);
   if (!jemalloc.version || WORD != 8)
      return !is_essential ||
         survey_refuse(survey, "the process uses %s, from %s, and memlab knows the 64-bit heaps of %s", name,
            object->path, known_names);
   if (!has_sizes || !jemalloc_find_tree(&jemalloc, object->variables))
      return !is_essential ||
         survey_refuse(survey, "the tables of %s in %s are missing or damaged, or have an unknown form", name,
            object->path);
   survey_begin_allocator(survey, name);
   walk(&jemalloc, object);
   return *is_found = True;
}
