// SPDX-License-Identifier: GPL-2.0-or-later
// Forks a child, which runs the arguments as a command if there are any. Prints the child's pid.

#include <sys/wait.h>
#include <unistd.h>

#include "testing.h"

void* before_fork;

int main(int argc, char** argv)
{
   before_fork = malloc(1000);
   pid_t child = fork();
   if (child == 0) {
      if (argc > 1)
         execv(argv[1], argv + 1);
      USE(malloc(20000));
      return chdir("/");
   }
   int status = 1;
   waitpid(child, &status, 0);
   USE(malloc(300));
   dprintf(STDOUT_FILENO, "%d\n", child);
   return status != 0;
}
