// SPDX-License-Identifier: GPL-2.0-or-later
// Leaves a block of each verdict and an open file, then ends as its argument says.

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "testing.h"

void* reachable;
char* interior;

OWN_FRAME static void lose_parent_and_child(void)
{
   void** parent = calloc(1, 1001); // line: parent
   *parent = calloc(1, 2002);
   USE(parent);
}

OWN_FRAME static void keep_blocks(void)
{
   interior = (char*)calloc(1, 3004) + 100;
   reachable = calloc(1, 4008);
}

int main(int argc, char** argv)
{
   lose_parent_and_child();
   keep_blocks();
   free(calloc(1, opaque(50000)));
   USE(open("/dev/null", O_RDONLY)); // line: open
   if (mode_is(argv, "wait") && write(STDOUT_FILENO, "ready\n", 6) == 6)
      pause();
   if (mode_is(argv, "fault"))
      *(volatile int*)opaque(8) = 1;
   if (mode_is(argv, "abort"))
      abort();
   if (mode_is(argv, "_exit"))
      _exit(3);
   return argc > 1 ? atoi(argv[1]) : 0;
}
