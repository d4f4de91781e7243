// SPDX-License-Identifier: GPL-2.0-or-later
// Leaves memory that faults when the leak search reads it, with live pointers on both sides.
#include "dropin.h"

#include <sys/shm.h>

static void* volatile guarded_block;

// The pages past the end of the file are mapped, and raise SIGBUS.
FRAME void map_past_end_of_file(void)
{
   int file = memfd_create("short", 0);
   REQUIRE(file >= 0 && ftruncate(file, (off_t)2 * PAGE) == 0);
   char* pages = (char*)mmap(NULL, (size_t)4 * PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
   REQUIRE(pages != MAP_FAILED);
   store(pages, 0, malloc(101));
   store(pages + PAGE, 0, malloc(102));
   REQUIRE(ftruncate(file, PAGE) == 0);
   close(file);
}

FRAME void guard_middle_of_mapping(void)
{
   char* pages = (char*)map_pages(3);
   store(pages, 0, malloc(201));
   store(pages + PAGE, 0, malloc(202));
   store(pages + PAGE + PAGE, 0, malloc(203));
   REQUIRE(mprotect(pages + PAGE, PAGE, PROT_NONE) == 0);
}

FRAME void guard_middle_of_heap_block(void)
{
   char* pages = (char*)aligned_alloc(PAGE, (size_t)3 * PAGE);
   guarded_block = pages;
   store(pages, 0, malloc(301));
   store(pages + PAGE, 0, malloc(302));
   store(pages + PAGE + PAGE, 0, malloc(303));
   REQUIRE(mprotect(pages + PAGE, PAGE, PROT_NONE) == 0);
}

FRAME void point_from_shared_memory(void)
{
   int segment = shmget(IPC_PRIVATE, PAGE, IPC_CREAT | 0600);
   REQUIRE(segment >= 0);
   store(shmat(segment, NULL, 0), 0, malloc(401));
   shmctl(segment, IPC_RMID, NULL);
}

int main(void)
{
   map_past_end_of_file();
   guard_middle_of_mapping();
   guard_middle_of_heap_block();
   point_from_shared_memory();
   return 0;
}
