// SPDX-License-Identifier: GPL-2.0-or-later
// A growable array of any type.

#include "core/support/vector.h"

void* vector_grow(void* items, SizeT* capacity, SizeT needed, SizeT item_size)
{
   *capacity = MAX_OF(needed, *capacity * 2 + 8);
   return host_resize(items, *capacity * item_size);
}
