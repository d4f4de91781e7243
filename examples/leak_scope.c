// SPDX-License-Identifier: GPL-2.0-or-later
// A unit test that fails if the code under test leaks.

#include <stdlib.h>

#include <memlab.h>

static int make_greeting(size_t length)
{
   char* text = malloc(length + 1);
   return text != NULL; // NOLINT(clang-analyzer-unix.Malloc): the leak
}

int main(void)
{
   memlab_leak_scope scope = MEMLAB_LEAK_SCOPE_BEGIN();
   make_greeting(11);
   return MEMLAB_LEAK_SCOPE_END(scope, "greeting") == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
