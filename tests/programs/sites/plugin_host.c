// SPDX-License-Identifier: GPL-2.0-or-later
// Usage: plugin_host ROUNDS OUTER PLUGIN...
// Loads the plugins in turn and calls each through the outer one. The Nth loses 1000 + N bytes in each round.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

typedef void* Entry(size_t size, void* inner);

static void* volatile latest;

static Entry* entry_of(void* library)
{
   return *(Entry**)dlsym(library, "entry_point");
}

static void call(Entry* outer, const char* path, size_t size)
{
   void* plugin = dlopen(path, RTLD_NOW);
   printf("%p\n", (void*)entry_of(plugin));
   latest = outer(size, entry_of(plugin));
   dlclose(plugin);
}

int main(int argc, char** argv)
{
   void* outer = dlopen(argv[2], RTLD_NOW);
   for (long round = strtol(argv[1], NULL, 10); round > 0; round--)
      for (int i = 3; i < argc; i++)
         call(entry_of(outer), argv[i], 1000 + i - 3);
   dlclose(outer);

   // With all of them gone and another library loaded, an error describes the last block.
   dlopen("libm.so.6", RTLD_NOW);
   latest = (char*)latest + 1;
   free(latest); // NOLINT(clang-analyzer-unix.Malloc)
   latest = NULL;
   return 0;
}
