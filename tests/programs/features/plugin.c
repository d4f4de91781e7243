// SPDX-License-Identifier: GPL-2.0-or-later
// A library to load while the program runs, with thread-local storage that is too big to be static.

#include <stdlib.h>

__thread char plugin_scratch[8 << 20];

void* plugin_make(size_t size)
{
   return malloc(size);
}
