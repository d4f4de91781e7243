// SPDX-License-Identifier: GPL-2.0-or-later
// Gets memory through libc and through helper.c. Each global holds the blocks of one function.
#include <dirent.h>
#include <stdio.h>

void* buffer_new(size_t size);
char* text_copy(const char* text);

void** history;
char* title;
FILE* input;
char* line;
DIR* folder;
char* middle;

void record_event(void)
{
   void** event = buffer_new(2000);
   *event = history;
   history = event;
}

void set_title(void)
{
   title = text_copy("a title");
}

void open_input(void)
{
   input = fopen("/proc/self/status", "r");
}

int read_line(void)
{
   size_t size = 0;
   return getline(&line, &size, input) < 0;
}

void open_folder(void)
{
   folder = opendir(".");
}

void lose_ring(void)
{
   void** ring = buffer_new(300);
   *ring = ring;
}

void keep_middle(void)
{
   middle = (char*)buffer_new(400) + 100;
}

int main(void)
{
   for (int i = 0; i < 5; i++)
      record_event();
   set_title();
   lose_ring();
   keep_middle();
   open_input();
   open_folder();
   return read_line();
}
