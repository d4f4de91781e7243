// SPDX-License-Identifier: GPL-2.0-or-later
// Calls whose treatment by memcheck has changed since Valgrind 3.19. The argument chooses a group.
#include "dropin.h"

#include <fcntl.h>
#include <malloc.h>
#include <new>
#include <valgrind/memcheck.h>

FRAME size_t opaque(size_t number)
{
   return number;
}

FRAME void lose_from_each_function()
{
   void* aligned = nullptr;
   used(realloc(used(nullptr), 101));
   used(reallocarray(used(nullptr), 2, 51));
   used(reallocarray(used(malloc(1)), 1, 103));
   used(memalign(64, 104));
   REQUIRE(posix_memalign(&aligned, 64, 105) == 0);
   used(valloc(106));
   used(aligned_alloc(64, 128));
}

FRAME void lose(size_t size)
{
   used(malloc(size));
}

FRAME void search_for_new_records()
{
   for (int round = 0; round < 2; round++) {
      lose(201);
      if (round == 1)
         lose(202);
      scrub();
#ifdef VALGRIND_DO_NEW_LEAK_CHECK
      VALGRIND_DO_NEW_LEAK_CHECK;
#else
      VALGRIND_DO_ADDED_LEAK_CHECK;
#endif
   }
#ifdef VALGRIND_REPLACES_MALLOC
   printf("replaces malloc: %u\n", VALGRIND_REPLACES_MALLOC);
#endif
}

FRAME void resize_to_nothing()
{
   puts(used(realloc(used(malloc(301)), opaque(0))) ? "a block" : "null");
}

FRAME void pass_doubtful_arguments()
{
   used(memalign(opaque(48), 401));
   used(aligned_alloc(64, opaque(402)));
   used(memalign(64, opaque(0)));
   operator delete(used(operator new(403)), 1);
   operator delete(used(operator new(404, std::align_val_t(64))), std::align_val_t(32));
   NO_TAIL_CALL();
}

FRAME void misuse_descriptors()
{
   int fd = open("/dev/null", O_RDONLY);
   REQUIRE(fd >= 0 && dup(fd) >= 0 && close(fd) == 0 && close(fd) != 0);
}

int main(int, char** argv)
{
   if (strcmp(argv[1], "names") == 0)
      lose_from_each_function();
   else if (strcmp(argv[1], "requests") == 0)
      search_for_new_records();
   else if (strcmp(argv[1], "nothing") == 0)
      resize_to_nothing();
   else if (strcmp(argv[1], "doubtful") == 0)
      pass_doubtful_arguments();
   else
      misuse_descriptors();
   return 0;
}
