// SPDX-License-Identifier: GPL-2.0-or-later
// A growable array of any type. A zeroed one is empty.

#pragma once

#include "core/base.h"

#define VECTOR(Type)  \
   struct {           \
      Type* items;    \
      SizeT count;    \
      SizeT capacity; \
   }

void* vector_grow(void* items, SizeT* capacity, SizeT needed, SizeT item_size);

#define vector_reserve(vector, needed)                                                          \
   do {                                                                                         \
      if (UNLIKELY((needed) > (vector)->capacity))                                              \
         (vector)->items =                                                                      \
            vector_grow((vector)->items, &(vector)->capacity, needed, sizeof *(vector)->items); \
   } while (0)

#define vector_sort(vector, compare) \
   host_sort((vector)->items, (vector)->count, sizeof *(vector)->items, compare)

#define vector_push(vector, ...)                      \
   do {                                               \
      vector_reserve(vector, (vector)->count + 1);    \
      (vector)->items[(vector)->count] = __VA_ARGS__; \
      (vector)->count++;                              \
   } while (0)

#define vector_free(vector)                     \
   do {                                         \
      host_free((vector)->items);               \
      (vector)->items = NULL;                   \
      (vector)->count = (vector)->capacity = 0; \
   } while (0)

// `item` points at each element in turn. The vector must not grow meanwhile.
#define vector_for_each(item, vector)                           \
   for (__typeof__((vector)->items + 0) item = (vector)->items; \
        (SizeT)(item - (vector)->items) < (vector)->count; item++)
