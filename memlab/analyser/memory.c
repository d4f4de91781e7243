// SPDX-License-Identifier: GPL-2.0-or-later
// Texts and lists.

#include "analyser/memory.h"

#include <err.h>
#include <stdarg.h>
#include <stdio.h>

// The C++ runtime's demangler, whose header is not for C.
char* runtime_demangle(const char* name, char* buffer, size_t* size, int* status) __asm__("__cxa_demangle");

static void* checked(void* memory)
{
   if (!memory)
      errx(EXIT_FAILURE, "out of memory");
   return memory;
}

// A list's room doubles whenever its count reaches a power of two.
void* list_with_room(void* items, size_t count, size_t item_size)
{
   return count & (count - 1) ? items : checked(reallocarray(items, count ? count * 2 : 1, item_size));
}

void* allocate(size_t size)
{
   return checked(calloc(1, size));
}

char* text_format(const char* format, ...)
{
   char* text;
   va_list arguments;
   va_start(arguments, format);
   int length = vasprintf(&text, format, arguments);
   va_end(arguments);
   return checked(length < 0 ? NULL : text);
}

uint64_t text_hash(const char* text, size_t length)
{
   uint64_t hash = 0;
   for (size_t i = 0; i < length; i++)
      hash = ((hash << 7 | hash >> 57) + (unsigned char)text[i]) * 0x9E3779B97F4A7C15ULL;
   return hash ^ hash >> 32;
}

bool text_is_among(const char* text, size_t length, const char* words)
{
   for (size_t word_length; words && *words; words += word_length + (words[word_length] == '|')) {
      word_length = strcspn(words, "|");
      if (word_length == length && strncmp(words, text, length) == 0)
         return true;
   }
   return false;
}

char* text_demangle(const char* symbol)
{
   int status;
   return text_starts_with(symbol, "_Z") ? runtime_demangle(symbol, NULL, NULL, &status) : NULL;
}
