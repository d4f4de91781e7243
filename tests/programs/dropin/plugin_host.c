// SPDX-License-Identifier: GPL-2.0-or-later
// Loads the library in argv[1], calls it, and unloads it if argv[2] is "close".
#include "dropin.h"

#include <dlfcn.h>

int main(int argc, char** argv)
{
   REQUIRE(argc == 3);
   void* plugin = dlopen(argv[1], RTLD_NOW);
   REQUIRE(plugin != NULL);
   void (*work)(void) = (void (*)(void))dlsym(plugin, "plugin_work");
   work();
   if (strcmp(argv[2], "close") == 0)
      dlclose(plugin);
   return 0;
}
