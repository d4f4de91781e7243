// SPDX-License-Identifier: GPL-2.0-or-later
// Requests that fail with any word size, which the real allocator has to refuse, and one bad free.

#include <cerrno>
#include <cstdint>
#include <new>

#include "e2e/testing.h"

OWN_FRAME static bool throws(size_t size)
{
   try {
      USE(new char[size]);
   } catch (const std::bad_alloc&) {
      return true;
   }
   return false;
}

OWN_FRAME static void free_inside(char* block)
{
   free(block + opaque(4));
   USE(block);
}

int main()
{
   const size_t huge = opaque(SIZE_MAX - 100000);
   char* kept = strdup("kept");
   FACT(!malloc(huge) && errno == ENOMEM);
   FACT(!calloc(huge, 2));
   FACT(!realloc(reinterpret_cast<void*>(opaque(reinterpret_cast<size_t>(kept))), huge));
   FACT(strcmp(kept, "kept") == 0);
   FACT(throws(huge));
   FACT(!operator new(huge, std::nothrow));
   free_inside(kept);
   free(kept);
   return 0;
}
