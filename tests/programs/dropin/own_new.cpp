// SPDX-License-Identifier: GPL-2.0-or-later
// A correct program that replaces operator new and delete, and leaves the array forms to libstdc++.
// With HEADER its blocks start after a header, so that only its own delete can release them.
#include "dropin.h"

#include <new>
#include <string>
#include <vector>

#ifndef HEADER
#define HEADER 0
#endif

static int balance;
static int calls;

void* operator new(size_t size)
{
   balance++;
   calls++;
   return inside(malloc(size + HEADER), HEADER);
}

void operator delete(void* block) noexcept
{
   if (block != nullptr) {
      balance--;
      free(static_cast<char*>(used(block)) - HEADER);
   }
}

void operator delete(void* block, size_t /*size*/) noexcept
{
   operator delete(block);
}

// Strings are allocated and released both here and inside libstdc++.
FRAME void work()
{
   std::vector<std::string> lines(5, std::string(100, 'x'));
   for (auto& line : lines)
      line.append(500, 'y');
   delete[] static_cast<int*>(used(new int[10]));
   delete static_cast<int*>(used(new (std::nothrow) int));
}

FRAME void lose_one()
{
   used(operator new(1337 - HEADER));
}

int main()
{
   work();
   printf("balance %d, calls %d\n", balance, calls);
   lose_one();
   return 0;
}
