// SPDX-License-Identifier: GPL-2.0-or-later
// Has a small heap and a large resident size: headers pin the pages of freed messages, and a mapping is lost.

#define _DEFAULT_SOURCE
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { MESSAGE_COUNT = 10000, BODY_BYTES = 2000, HEADER_BYTES = 24, INDEX_BYTES = 8 << 20 };

void* headers[MESSAGE_COUNT];
void* bodies[MESSAGE_COUNT];

static void receive(int message)
{
   bodies[message] = malloc(BODY_BYTES);
   headers[message] = malloc(HEADER_BYTES);
   if (!bodies[message] || !headers[message])
      abort();
   memset(bodies[message], 'x', BODY_BYTES);
}

// Uses an eighth of its mapping, and never unmaps it.
static void build_index(void)
{
   char* index = mmap(NULL, INDEX_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
   if (index != MAP_FAILED)
      memset(index, 1, INDEX_BYTES / 8);
}

int main(void)
{
   build_index();
   for (int message = 0; message < MESSAGE_COUNT; message++)
      receive(message);
   for (int message = 0; message < MESSAGE_COUNT; message++)
      free(bodies[message]);
   return 0;
}
