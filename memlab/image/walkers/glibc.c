// SPDX-License-Identifier: GPL-2.0-or-later
// Recognises glibc's version, and finds its malloc's variables, which have no symbols.

#include "image/walkers/glibc.h"

enum { OLDEST = 31, FIRST_WITH_MASKS = 32, NEWEST = 41, MAX_CACHE_DEPTH = 65535 };

static const HChar banner[] = " release version ";

static UInt read_number(const HChar** text)
{
   UInt number = 0;
   for (; is_digit(**text) && number < 100000; ++*text)
      number = number * 10 + (**text - '0');
   return number;
}

// The banner ends as "stable release version 2.36.", or as "development release version 2.41.9000."
static Bool check_version(Glibc* glibc, const LoadedObject* libc, HChar* name, SizeT capacity)
{
   const Image* image = glibc->survey->image;
   HChar version[16] = {0};
   Addr found = object_find_text(image, libc, banner, "");
   if (!found || !image_read(image, found + strlen(banner), version, sizeof version - 1))
      return survey_refuse(glibc->survey, "the version of glibc cannot be read from %s", libc->path);
   const HChar* rest = version;
   UInt major = read_number(&rest);
   rest += *rest == '.';
   UInt minor = read_number(&rest);
   Bool is_on_the_way_to_next = text_starts_with(rest, ".9000");
   text_format(name, capacity, "glibc %u.%u%s", major, minor, is_on_the_way_to_next ? ".9000" : "");
   if (major != 2 || minor < OLDEST || minor + is_on_the_way_to_next > NEWEST)
      return survey_refuse(glibc->survey, "the process uses %s, and memlab knows the heaps of 2.%d to 2.%d",
         name, OLDEST, NEWEST);
   glibc->has_masked_links = minor >= FIRST_WITH_MASKS;
   return True;
}

Bool glibc_is_linked_in(const Survey* survey, const LoadedObject* program)
{
   return object_find_text(survey->image, program, "malloc(): ", "corrupted top size") != 0;
}

// An empty bin points at itself, as if it were a chunk.
static Bool is_empty_bin(Reader* reader, Addr bin)
{
   return word_at(reader, bin) == bin - HEADER && word_at(reader, bin + WORD) == bin - HEADER;
}

// No size is big enough for the last bin, so it is always empty. The others are never null.
static Bool is_last_bin(Reader* reader, Addr bin)
{
   if (!is_empty_bin(reader, bin))
      return False;
   SizeT n_odd = 0;
   for (SizeT i = 1; i < N_BINS; i++) {
      Addr first = word_at(reader, bin - i * HEADER);
      n_odd += !first || first % WORD != 0;
      if (is_empty_bin(reader, bin + i * HEADER))
         return False;
   }
   return n_odd < N_BINS / 8;
}

// Before the first call of malloc, only `next` is set.
static Bool is_unused_main_arena(Glibc* glibc, Addr address)
{
   static const ArenaState unused = {.n_threads = 1};
   ArenaState state;
   if (!image_read(glibc->survey->image, address, &state, sizeof state))
      return False;
   state.next = 0;
   return memcmp(&state, &unused, sizeof state) == 0;
}

static Addr find_main_arena(Glibc* glibc, Range variables, Bool* is_used)
{
   Addr found = 0;
   for (Span span; next_span(glibc->survey->image, &variables, &span);) {
      for (Addr at = span.start; at < span.end; at += WORD) {
         UWord word = word_of(span.bytes + (at - span.start));
         if (word == at - HEADER && is_last_bin(glibc->reader, at)) {
            *is_used = True;
            return at - offsetof(ArenaState, bins[N_BINS - 1]);
         }
         if (word == at - offsetof(ArenaState, next) && is_unused_main_arena(glibc, word))
            found = word;
      }
   }
   return found;
}

static SizeT cache_bins_for(SizeT largest)
{
   return (MAX_OF(round_up(largest + WORD, CHUNK_ALIGNMENT), SMALLEST_CHUNK) - SMALLEST_CHUNK) /
      CHUNK_ALIGNMENT +
      1;
}

static Bool are_parameters(Glibc* glibc, const MallocParameters* found, Bool has_break)
{
   const Image* image = glibc->survey->image;
   const Region* region = image_region_at(image, found->first_break);
   return found->largest_cached <= N_CACHE_BINS * CHUNK_ALIGNMENT + WORD &&
      found->n_cache_bins == cache_bins_for(found->largest_cached) && found->cache_depth <= MAX_CACHE_DEPTH &&
      (found->mapped_bytes | found->most_mapped_bytes) % image->page_size == 0 &&
      (has_break ? region && is_anonymous(region) : !found->first_break);
}

// They are defined next to the main arena, so of several that fit, the nearest is taken. Zeros fit easily, so
// those that show no use of memory come last.
static Bool find_parameters(Glibc* glibc, Range variables, Addr main_arena)
{
   Bool has_break = word_at(glibc->reader, main_arena + offsetof(ArenaState, most_system_bytes)) != 0;
   SizeT nearest = ~(SizeT)0;
   for (Span span; next_span(glibc->survey->image, &variables, &span);) {
      for (Addr at = span.start; at < span.end; at += WORD) {
         MallocParameters found;
         if (word_of(span.bytes + (at - span.start)) - 1 < N_CACHE_BINS &&
            image_read(
               glibc->survey->image, at - offsetof(MallocParameters, n_cache_bins), &found, sizeof found) &&
            are_parameters(glibc, &found, has_break)) {
            SizeT distance = at < main_arena ? main_arena - at : at - main_arena;
            distance += found.first_break || found.most_mapped_bytes ? 0 : ~(SizeT)0 / 2;
            glibc->parameters = distance < nearest ? found : glibc->parameters;
            nearest = MIN_OF(nearest, distance);
         }
      }
   }
   return nearest != ~(SizeT)0;
}

// A static program does not say which glibc it has. But the first chunk is the first thread's cache, and
// only versions 2.30 to 2.41 give it this size.
static Bool has_known_cache(Glibc* glibc)
{
   Addr first = round_up(glibc->parameters.first_break, CHUNK_ALIGNMENT);
   SizeT size = chunk_size(word_at(glibc->reader, first + WORD));
   return size == round_up(sizeof(ThreadCache) + WORD, CHUNK_ALIGNMENT);
}

static void walk_arenas(Glibc* glibc, const LoadedObject* object, Addr main_arena)
{
   Survey* survey = glibc->survey;
   // The native recorder points the symbol `malloc` at its hook.
   Range code =
      object_allocator_code(survey->image, object, object_symbol(survey->image, object, "__libc_malloc"));
   held_words_collect(survey, object, code, NULL, &glibc->held);
   glibc_find_areas(glibc, main_arena);
   vector_for_each (area, &glibc->areas)
      glibc_walk_area(glibc, area);
   glibc_withdraw_cached(glibc);
   survey_add_memory(survey, (Range){main_arena, main_arena + sizeof(ArenaState)});
   vector_free(&glibc->held);
   vector_free(&glibc->areas);
   vector_free(&glibc->arenas);
}

Bool glibc_walk(Survey* survey, const LoadedObject* object)
{
   Glibc glibc = {survey, &survey->reader, object};
   HChar name[32] = "glibc";
   if (object->is_program)
      glibc.has_masked_links =
         object_find_text(survey->image, object, "malloc(): ", "unaligned tcache chunk") != 0;
   else if (!check_version(&glibc, object, name, sizeof name))
      return False;

   Bool is_used = False;
   Addr main_arena = find_main_arena(&glibc, object->variables, &is_used);
   if (main_arena && !is_used) {
      if (!survey->walk->allocator[0])
         survey_begin_allocator(survey, name);
      return True;
   }
   Bool is_known = main_arena && find_parameters(&glibc, object->variables, main_arena) &&
      (!object->is_program || has_known_cache(&glibc));
   if (is_known) {
      survey_begin_allocator(survey, name);
      walk_arenas(&glibc, object, main_arena);
      return True;
   }
   if (bytes_with_flag(glibc.reader, object->variables, PAGE_MISSING) > 0)
      return survey_refuse(
         survey, "the variables of %s are missing, and the heap cannot be found without them", object->path);
   return survey_refuse(survey, "the malloc in %s is damaged, or is not that of glibc 2.%d to 2.%d",
      object->path, OLDEST, NEWEST);
}
