// SPDX-License-Identifier: GPL-2.0-or-later
// Recognises a jemalloc and its version, with no symbols.

#include "image/walkers/jemalloc.h"

static const JemallocVersion known_versions[] = {
   {5, 2, 1, .state_shift = 16, .state_bits = 2},
   {5, 3, 0, .state_shift = 17, .state_bits = 3, .has_sliding_caches = True},
};
static const HChar known_names[] = "5.2.1 and 5.3.0";

enum {
   MIN_SIZE_CLASSES = 200,
   VERSION_BYTES = 24,
   // Rust's crate is one commit past the release.
   MAX_COMMITS = 1,
};

// jemalloc fills in a table of its size classes when it starts. There are four for each power of two, and
// the last is the greatest that is below 2 to the 63rd.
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
static Bool find_version(const Image* image, const LoadedObject* object, UInt numbers[4])
{
   Addr messages = object_find_text(image, object, "<jemalloc>");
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
   Addr function = object_symbol(image, object, "mallctl");
   return function ? function : object_symbol(image, object, "je_mallctl");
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
   Bool has_started = WORD == 8 && find_size_classes(&jemalloc, object->variables);
   // Versions before 5 keep that table among their constants.
   if (!has_started && !(is_essential && !object->is_program && find_any_function(survey->image, object)))
      return True;

   UInt numbers[4] = {0};
   HChar name[48] = "a jemalloc that does not name its version";
   if (find_version(survey->image, object, numbers))
      text_format(name, sizeof name, numbers[3] > MAX_COMMITS ? "jemalloc %u.%u.%u-%u" : "jemalloc %u.%u.%u",
         numbers[0], numbers[1], numbers[2], numbers[3]);
   jemalloc.version = known_version(numbers);
   if (!jemalloc.version || WORD != 8)
      return !is_essential ||
         survey_refuse(survey, "the process uses %s, from %s, and memlab knows the 64-bit heaps of %s", name,
            object->path, known_names);
   if (!has_started || !jemalloc_find_tree(&jemalloc, object->variables))
      return !is_essential ||
         survey_refuse(survey, "the tables of %s in %s are missing or damaged, or have an unknown form", name,
            object->path);
   survey_begin_allocator(survey, name);
   walk(&jemalloc, object);
   return *is_found = True;
}
