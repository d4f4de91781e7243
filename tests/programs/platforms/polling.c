// SPDX-License-Identifier: GPL-2.0-or-later
// A pause that wakes often, for --wrap=pause.
//
// At exit, Valgrind ends a blocked thread with the highest real-time signal, which qemu-user does not
// deliver.

#include <unistd.h>

int polling_pause(void) __asm__("__wrap_pause");

int polling_pause(void)
{
   for (;;)
      usleep(10000);
}
