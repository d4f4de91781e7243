// SPDX-License-Identifier: GPL-2.0-or-later
// Very many, very deep and very big. Each mode loses one block of 1337 bytes.

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void* volatile sink;

__attribute__((noinline)) static void lose(void)
{
   sink = malloc(1337);
   sink = NULL;
}

// Two call sites on each level give 2^levels stacks.
__attribute__((noinline)) static void branch(int levels)
{
   if (levels == 0) {
      sink = malloc(8);
      free(sink);
      return;
   }
   branch(levels - 1);
   branch(levels - 1);
   sink = NULL;
}

__attribute__((noinline)) static void descend(int levels)
{
   if (levels == 0)
      lose();
   else
      descend(levels - 1);
   sink = NULL;
}

static long resident_kib(void)
{
   char line[256];
   long kib = 0;
   FILE* status = fopen("/proc/self/status", "r");
   while (fgets(line, sizeof line, status))
      if (strncmp(line, "VmRSS:", 6) == 0)
         kib = strtol(line + 6, NULL, 10);
   fclose(status);
   return kib;
}

// Prints the process's resident memory, the tool's included, after a tenth of the blocks and after all.
__attribute__((noinline)) static void churn(long count)
{
   for (long i = 1; i <= count; i++) {
      sink = malloc(16 + i % 200);
      free(sink);
      if (i == count / 10 || i == count)
         printf("%ld\n", resident_kib());
   }
}

static void reload(const char* path, int rounds)
{
   for (int i = 0; i < rounds; i++) {
      void* library = dlopen(path, RTLD_NOW);
      if (!library)
         abort();
      ((void (*)(void))dlsym(library, "plugin_lose"))();
      dlclose(library);
   }
}

// The only pointer to the small block lies beyond the first 4 GiB of the big one.
__attribute__((noinline)) static void go_huge(void)
{
   static void** volatile kept;
   size_t size = 5UL << 30;
   kept = calloc(size, 1);
   kept[size / sizeof(void*) - 1] = malloc(99);
   sink = malloc(size + 1);
   sink = NULL;
}

// Runs out of address space, gives all back, and does it again in another size.
static void exhaust(void)
{
   static const size_t sizes[] = {1 << 20, 40 << 20, 20000};
   for (size_t i = 0; i < sizeof sizes / sizeof sizes[0]; i++) {
      void** list = NULL;
      size_t total = 0;
      for (void** block; (block = malloc(sizes[i])); list = block, total += sizes[i])
         *block = list;
      int error = errno;
      for (void** next; list; list = next) {
         next = *list;
         free(list);
      }
      printf("%zu %d\n", total >> 20, error == ENOMEM);
   }
}

int main(int argc, char** argv)
{
   long count = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
   if (strcmp(argv[1], "stacks") == 0)
      branch((int)count);
   else if (strcmp(argv[1], "churn") == 0)
      churn(count);
   else if (strcmp(argv[1], "reload") == 0)
      reload(argv[3], (int)count);
   else if (strcmp(argv[1], "huge") == 0)
      go_huge();
   else if (strcmp(argv[1], "exhaust") == 0)
      exhaust();
   descend(strcmp(argv[1], "deep") == 0 ? (int)count : 0);
}
