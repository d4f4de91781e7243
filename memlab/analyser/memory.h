// SPDX-License-Identifier: GPL-2.0-or-later
// Texts and lists. The analyser is short-lived, so it frees next to nothing.

#pragma once

#define _GNU_SOURCE

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#define LIST(Item)  \
   struct {         \
      Item* items;  \
      size_t count; \
   }

#define list_push(list, ...)                                                           \
   ((list)->items = list_with_room((list)->items, (list)->count, sizeof(__VA_ARGS__)), \
      (list)->items[(list)->count++] = (__VA_ARGS__))

#define list_for_each(item, list) \
   for (__typeof__((list)->items) item = (list)->items; item && item < (list)->items + (list)->count; item++)

void* list_with_room(void* items, size_t count, size_t item_size);

// Zeroed memory. Like the rest, it ends the program if there is none.
void* allocate(size_t size);

char* text_format(const char* format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
uint64_t text_hash(const char* text, size_t length);

// Whether one of the words in "a|b|c" is the first `length` characters of the text.
bool text_is_among(const char* text, size_t length, const char* words);

// NULL if it is no mangled C++ name.
char* text_demangle(const char* symbol);

static inline bool text_starts_with(const char* text, const char* start)
{
   return strncmp(text, start, strlen(start)) == 0;
}

static inline const char* path_file_name(const char* path)
{
   const char* slash = strrchr(path, '/');
   return slash ? slash + 1 : path;
}

static inline uint64_t round_up(uint64_t size, uint64_t alignment)
{
   return alignment ? (size + alignment - 1) / alignment * alignment : size;
}
