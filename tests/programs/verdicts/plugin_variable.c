// SPDX-License-Identifier: GPL-2.0-or-later
// A library for dlopen. glibc keeps its thread-local variables in a heap block.

#include <stdlib.h>

static __thread void* volatile variables[100];

void hold_in_plugin(size_t size);

void hold_in_plugin(size_t size)
{
   variables[50] = malloc(size);
}
