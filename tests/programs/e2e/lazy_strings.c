// SPDX-License-Identifier: GPL-2.0-or-later
// Runs the string functions over memory that a handler opens page by page, closing the older pages again.

#define _GNU_SOURCE
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PAGE = 4096, PAGES = 32, SIZE = PAGES * PAGE, LENGTH = SIZE - 200, WINDOW = 2 };

static char plain[SIZE], expected[SIZE];
static char* lazy;
static char* volatile open_pages[WINDOW];
static char* volatile first_fault;
static volatile int n_faults;
static volatile int leaving_fault = -1;
static jmp_buf way_out;

// NOLINTBEGIN(bugprone-signal-handler)
static void open_page(int number, siginfo_t* info, void* context)
{
   char* address = info->si_addr;
   // A call in the handler must not take the interrupted one's progress for its own.
   if (n_faults > 4 * PAGES || strlen(plain) != LENGTH)
      _exit(number + (context == NULL));
   first_fault = n_faults ? first_fault : address;
   if (n_faults == leaving_fault)
      _longjmp(way_out, 1);
   char* volatile* slot = &open_pages[n_faults++ % WINDOW];
   if (*slot)
      mprotect(*slot, PAGE, PROT_NONE);
   *slot = address - (address - lazy) % PAGE;
   mprotect(*slot, PAGE, PROT_READ | PROT_WRITE);
}
// NOLINTEND(bugprone-signal-handler)

static void close_all(char first_letter)
{
   mprotect(lazy, SIZE, PROT_READ | PROT_WRITE);
   for (int i = 0; i < SIZE; i++)
      plain[i] = lazy[i] = expected[i] = (char)(i == LENGTH ? 0 : first_letter + i % 23);
   mprotect(lazy, SIZE, PROT_NONE);
   open_pages[0] = open_pages[1] = NULL;
   n_faults = 0;
}

static void show(const char* name, int is_right)
{
   mprotect(lazy, SIZE, PROT_READ);
   for (int i = 0; i < SIZE; i++)
      is_right &= lazy[i] == expected[i];
   printf("%s %s %d %ld\n", name, is_right ? "right" : "WRONG", n_faults, (long)(first_fault - lazy));
   close_all('a');
}

static void move(const char* name, int to, int from)
{
   for (int i = 0; i < LENGTH; i++)
      expected[to + i] = plain[from + i];
   show(name, memmove(lazy + to, lazy + from, LENGTH) == lazy + to);
}

static void copy_again_after_leaving(void)
{
   static char copy[SIZE];
   leaving_fault = 5;
   if (_setjmp(way_out)) {
      leaving_fault = -1;
      close_all('A');
   }
   memcpy(copy, lazy, SIZE);
   show("again", memcmp(copy, plain, SIZE) == 0);
}

int main(void)
{
   lazy = mmap(NULL, SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
   struct sigaction action = {.sa_sigaction = open_page, .sa_flags = SA_SIGINFO | SA_NODEFER};
   sigaction(SIGSEGV, &action, NULL);
   close_all('a');
   show("strlen", strlen(lazy + 3) == LENGTH - 3);
   show("strcmp", strcmp(lazy + 23, plain) < 0);
   plain[LENGTH - 1] = 'z';
   show("memcmp", memcmp(plain + 5, lazy + 5, LENGTH) > 0);
   for (int i = 0; i < LENGTH; i++)
      expected[7 + i] = plain[i];
   show("memcpy", memcpy(lazy + 7, plain, LENGTH) == lazy + 7);
   move("down", 1, 100);
   move("up", 100, 1);
   copy_again_after_leaving();
}
