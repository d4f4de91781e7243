// SPDX-License-Identifier: GPL-2.0-or-later
// Leaves free memory in two arenas: between survivors in one, and in whole pages in the other. For each byte
// of its input it calls malloc_trim.

#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

enum { N_BLOCKS = 60000, SIZE = 200 };

static void* blocks[2][N_BLOCKS];

// Frees all but every so many.
static void burst(void** list, int survivors_apart)
{
   for (int i = 0; i < N_BLOCKS; i++)
      list[i] = memset(malloc(SIZE), 1, SIZE);
   for (int i = 0; i < N_BLOCKS; i++) {
      if ((i + 1) % survivors_apart != 0) {
         free(list[i]);
         list[i] = NULL;
      }
   }
}

static void* fragment(void* list)
{
   burst(list, 18);
   return NULL;
}

int main(void)
{
   pthread_t thread;
   prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
   pthread_create(&thread, NULL, fragment, blocks[1]);
   pthread_join(thread, NULL);
   burst(blocks[0], N_BLOCKS);
   do {
      puts("ready");
      (void)fflush(stdout);
   } while (getchar() != EOF && malloc_trim(0) >= 0);
   return 0;
}
