// SPDX-License-Identifier: GPL-2.0-or-later
// Does what daemons and broken programs do to their surroundings. Each mode loses one block of 1337 bytes.

#define _GNU_SOURCE
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum { NOBODY = 65534, N_BLOCKS = 5000 };

static void* volatile sink;

static void close_everything(void)
{
   struct rlimit limit;
   getrlimit(RLIMIT_NOFILE, &limit);
   for (rlim_t fd = 0; fd < limit.rlim_cur && fd < 70000; fd++)
      close((int)fd);
}

static void use_up_descriptors(void)
{
   setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, 64});
   for (int i = 0; i < 70000 && open("/dev/null", O_RDONLY) >= 0; i++)
      continue;
}

// Writes over every block, what lies between the blocks, and those that were freed.
static void scribble(void)
{
   static char* volatile blocks[N_BLOCKS];
   for (int i = 0; i < N_BLOCKS; i++)
      blocks[i] = malloc(1 + i % 300);
   for (int i = 0; i < N_BLOCKS; i += 2)
      free(blocks[i]);
   for (int i = 0; i < N_BLOCKS; i++)
      memset(blocks[i] - 64, 0xA5, 64 + i % 300 + 512);
   for (int i = 1; i < N_BLOCKS; i += 2)
      free(blocks[i]);
}

int main(int argc, char** argv)
{
   if (argc != 2)
      return 2;
   if (strcmp(argv[1], "close") == 0)
      close_everything();
   if (strcmp(argv[1], "descriptors") == 0)
      use_up_descriptors();
   if (strcmp(argv[1], "chdir") == 0 && chdir("/") != 0)
      return 2;
   // Only root has privileges to drop. Anyone else just sets the ids that they have.
   if (strcmp(argv[1], "privileges") == 0 && setuid(getuid() == 0 ? NOBODY : getuid()) != 0)
      return 2;
   if (strcmp(argv[1], "scribble") == 0)
      scribble();
   sink = malloc(1337);
   sink = NULL;
}
