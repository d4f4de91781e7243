// SPDX-License-Identifier: GPL-2.0-or-later
// Loses handles of a device, pins the pages of a heap, and leaves most of a mapping untouched.
#define _GNU_SOURCE
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { FRAMES = 5, MESSAGES = 2000, TOUCHED_PAGES = 100, PAGE = 4096 };

void* g_survivors[MESSAGES];
void* g_messages[MESSAGES];
char* g_buffer;

long device_create(size_t size);
void device_destroy(long handle);

long device_create(size_t size)
{
   static long last_handle;
   return size ? ++last_handle : 0;
}

void device_destroy(long handle)
{
   (void)handle;
}

static void render(int frame)
{
   long texture = device_create(4 << 20); // the frame
   if (frame < 2)
      device_destroy(texture);
}

static void fragment(void)
{
   for (int i = 0; i < MESSAGES; i++) {
      g_messages[i] = memset(malloc(2000), 1, 2000);
      g_survivors[i] = malloc(24); // the survivors
   }
   for (int i = 0; i < MESSAGES; i++)
      free(g_messages[i]);
}

static void touch(void)
{
   g_buffer = mmap(NULL, 8 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); // the mapping
   for (size_t page = 0; page < TOUCHED_PAGES; page++)
      g_buffer[page * PAGE] = 1;
}

int main(void)
{
   for (int frame = 0; frame < FRAMES; frame++)
      render(frame);
   fragment();
   touch();
   char* text = NULL;
   for (size_t size = 100; size < 1000; size += 100)
      text = realloc(text, size);
   free(text);
   return 0;
}
