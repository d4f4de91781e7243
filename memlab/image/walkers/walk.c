// SPDX-License-Identifier: GPL-2.0-or-later
// Finds out which allocators a process has, and walks or refuses them.

#include "image/walkers/walk.h"

#include "image/walkers/glibc.h"
#include "image/walkers/jemalloc.h"

// Each is known by a symbol that it exports.
static const struct {
   HChar symbol[40], name[32];
} other_allocators[] = {
   {"tc_malloc", "tcmalloc"},
   {"MallocExtension_Internal_GetStats", "tcmalloc"},
   {"mi_malloc", "mimalloc"},
   {"__sanitizer_get_allocated_size", "a sanitizer's allocator"},
   {"_dl_debug_addr", "musl's malloc"},
   {"__TBB_malloc_proxy", "TBB's allocator"},
};

static Bool exports(const Survey* survey, const LoadedObject* object, const HChar* name)
{
   return object_symbol(survey->image, object, name) != 0;
}

static Bool is_glibc(const Survey* survey, const LoadedObject* object)
{
   return !object->is_program && exports(survey, object, "gnu_get_libc_version");
}

// Without the loader's list, any other malloc is taken to come before libc's.
static Bool comes_before(const Survey* survey, const LoadedObject* a, const LoadedObject* b)
{
   if (a->rank || b->rank)
      return a->rank && (!b->rank || a->rank < b->rank);
   return is_glibc(survey, b) && !is_glibc(survey, a);
}

// Up to glibc 2.31, the loader has a malloc for its own start.
static const LoadedObject* find_malloc(const Survey* survey)
{
   const LoadedObject* first = NULL;
   vector_for_each (object, &survey->objects)
      if ((!first || comes_before(survey, object, first)) && !strstr(object->path, "libmemlab.so") &&
         exports(survey, object, "malloc") && !exports(survey, object, "_rtld_global"))
         first = object;
   return first;
}

static const LoadedObject* find_glibc(const Survey* survey)
{
   const LoadedObject* first = NULL;
   vector_for_each (object, &survey->objects)
      if ((!first || comes_before(survey, object, first)) && is_glibc(survey, object))
         first = object;
   return first;
}

static Bool refuse_malloc(Survey* survey, const LoadedObject* object)
{
   const HChar* name = "a malloc of its own";
   for (SizeT i = 0; i < COUNT_OF(other_allocators); i++)
      if (exports(survey, object, other_allocators[i].symbol))
         name = other_allocators[i].name;
   return survey_refuse(survey,
      "the process uses %s, from %s, and memlab knows only the heaps of glibc and jemalloc", name,
      object->path);
}

// Whether the image has enough of the object to tell what it exports.
static Bool is_legible(Survey* survey, const LoadedObject* object)
{
   UWord word;
   return read_word(&survey->reader,
             WORD_BELOW(object->code.start + (object->code.end - object->code.start) / 2), &word) &&
      (!object->dynamic || object->n_symbols > 0);
}

static Bool require_legible_objects(Survey* survey)
{
   vector_for_each (object, &survey->objects)
      if (!is_legible(survey, object))
         return survey_refuse(
            survey, "the contents of %s are missing, so the allocator is unknown", object->path);
   return True;
}

// No object exports malloc: the program is static, or its libraries cannot be read.
static Bool walk_static_program(Survey* survey, Bool has_jemalloc)
{
   const LoadedObject* program = NULL;
   if (!require_legible_objects(survey))
      return False;
   vector_for_each (object, &survey->objects)
      program = object->is_program ? object : program;
   if (!program)
      return survey_refuse(survey, "the program's file is missing, so its allocator is unknown");
   if (glibc_is_linked_in(survey, program))
      return glibc_walk(survey, program);
   return has_jemalloc ||
      survey_refuse(survey,
         "%s has neither glibc's malloc nor jemalloc, the only ones whose heaps memlab knows", program->path);
}

static Bool walk_allocators(Survey* survey)
{
   Bool is_32_bit = survey->image->cpu == CPU_ARM;
   if (is_32_bit != (WORD == 4) || !objects_list(survey->image, &survey->objects))
      return survey_refuse(
         survey, "it is a %d-bit process, and this memlab walks %d-bit heaps", WORD == 8 ? 32 : 64, WORD * 8);
   vector_for_each (object, &survey->objects)
      if (strstr(object->path, "/vgpreload_"))
         return survey_refuse(survey, "the process runs under Valgrind, whose heaps memlab does not walk");

   const LoadedObject* malloc_object = find_malloc(survey);
   const LoadedObject* libc = find_glibc(survey);
   Bool is_malloc_known = !malloc_object || malloc_object == libc;
   Bool has_jemalloc = False;
   // A program or a library may have a jemalloc for itself, under other names.
   vector_for_each (object, &survey->objects) {
      Bool is_found = False;
      if (!jemalloc_walk(
             survey, object, (object == malloc_object && object != libc) || object->is_program, &is_found))
         return False;
      has_jemalloc |= is_found;
      is_malloc_known |= is_found && object == malloc_object;
   }
   if (!is_malloc_known)
      return refuse_malloc(survey, malloc_object);
   if (!malloc_object)
      return walk_static_program(survey, has_jemalloc);
   // If libc's malloc was never used, an object that cannot be read may have the real one.
   if (malloc_object == libc)
      return glibc_walk(survey, libc) && (survey->walk->arenas.count > 0 || require_legible_objects(survey));
   // Beside jemalloc, glibc's malloc is seldom used at all, so its version need not be a known one.
   if (libc && !glibc_walk(survey, libc))
      survey->walk->refusal[0] = 0;
   return True;
}

Bool walk_heap(const Image* image, HeapWalk* walk)
{
   *walk = (HeapWalk){0};
   Survey survey = {.reader = {image}, .image = image, .walk = walk};
   Bool is_walked = walk_allocators(&survey);
   if (is_walked) {
      survey_finish(&survey);
   } else {
      heap_walk_free(walk);
      memset(walk->unread_bytes, 0, sizeof walk->unread_bytes);
      walk->allocator[0] = 0;
   }
   vector_free(&survey.objects);
   vector_free(&survey.unread);
   return is_walked;
}

void heap_walk_free(HeapWalk* walk)
{
   vector_free(&walk->live.blocks);
   vector_free(&walk->live.allocator_memory);
   vector_free(&walk->arenas);
}

const HChar* unread_cause_text(UnreadCause cause)
{
   return cause == UNREAD_MISSING ? "their pages are missing"
      : cause == UNREAD_DAMAGED   ? "the allocator's records of them are damaged"
                                  : "a thread was changing the allocator's records of them";
}
