// SPDX-License-Identifier: GPL-2.0-or-later
// Wraps glibc's allocator, and counts the bytes in use by asking it for each block's size.

#include "e2e/testing.h"

#include <malloc.h>

void* libc_malloc(size_t size) __asm__("__libc_malloc");
void* libc_realloc(void* block, size_t size) __asm__("__libc_realloc");
void libc_free(void* block) __asm__("__libc_free");

static volatile size_t in_use;

static void* counted(void* block)
{
   in_use += malloc_usable_size(block);
   return block;
}

void* malloc(size_t size)
{
   return counted(libc_malloc(size));
}

void* realloc(void* ptr, size_t size)
{
   in_use -= malloc_usable_size(ptr);
   return counted(libc_realloc(ptr, size));
}

void free(void* ptr)
{
   in_use -= malloc_usable_size(ptr);
   libc_free(ptr);
}

int main(void)
{
   size_t before = in_use;
   free(realloc(malloc(1), 1000));
   FACT(in_use == before);
   return 0;
}
