// SPDX-License-Identifier: GPL-2.0-or-later
// Loads the library in its first argument, and hands the other arguments to its function `obey`.
#include <dlfcn.h>

int main(int argc, char** argv)
{
   void* library = argc > 1 ? dlopen(argv[1], RTLD_NOW) : 0;
   if (!library)
      return 3;
   int (*obey)(int, char**) = (int (*)(int, char**))dlsym(library, "obey");
   return obey(argc - 1, argv + 1);
}
