// SPDX-License-Identifier: GPL-2.0-or-later
// Leaks through operator new, after one call of it has thrown.

#include "e2e/testing.h"

#include <cstdint>
#include <new>

OWN_FRAME static void lose()
{
   USE(new char[201]);
   USE(operator new(202));
   delete[] new char[opaque(203)];
}

int main()
{
   try {
      USE(operator new(opaque(SIZE_MAX / 4)));
   } catch (const std::bad_alloc&) {
      puts("caught");
   }
   lose();
   return 0;
}
