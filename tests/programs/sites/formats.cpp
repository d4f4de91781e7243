// SPDX-License-Identifier: GPL-2.0-or-later
// Loses a block of SIZE bytes, as a program or as a library. A program loads the libraries that it is given.
// lint-flags: -DSIZE=1
#include "sites/formats.h"

#include <dlfcn.h>
#include <memory>

static Record record;

static __attribute__((noinline)) void lose()
{
   record.data = std::allocator<char>().allocate(SIZE);
   record.data = nullptr;
}

extern "C" __attribute__((noinline)) int enter()
{
   lose(); // line: enter
   return count_call(&record);
}

int main(int argc, char** argv)
{
   enter();
   for (int i = 1; i < argc; i++)
      reinterpret_cast<int (*)()>(dlsym(dlopen(argv[i], RTLD_NOW), "enter"))();
   return 0;
}
