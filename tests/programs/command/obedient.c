// SPDX-License-Identifier: GPL-2.0-or-later
// Does what its first argument says, to show what `memlab run` passes on.
#define _GNU_SOURCE
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Names each signal that arrives, until SIGUSR2. SIGTERM keeps its default action.
static int await_signals(void)
{
   sigset_t awaited;
   sigemptyset(&awaited);
   sigaddset(&awaited, SIGINT);
   sigaddset(&awaited, SIGHUP);
   sigaddset(&awaited, SIGUSR1);
   sigaddset(&awaited, SIGUSR2);
   sigprocmask(SIG_BLOCK, &awaited, NULL);
   puts("ready");
   for (;;) {
      fflush(stdout);
      int number = sigwaitinfo(&awaited, NULL);
      if (number == SIGUSR2)
         return 42;
      printf("got %d\n", number);
   }
}

static int describe_start(void)
{
   sigset_t blocked;
   struct sigaction on_pipe;
   sigprocmask(SIG_BLOCK, NULL, &blocked);
   sigaction(SIGPIPE, NULL, &on_pipe);
   printf("SIGTERM blocked %d, SIGPIPE ignored %d, LC_CTYPE set %d\n", sigismember(&blocked, SIGTERM),
      on_pipe.sa_handler == SIG_IGN, getenv("LC_CTYPE") != NULL);
   return 0;
}

static int echo(char** words)
{
   for (; *words; words++)
      printf("[%s]", *words);
   for (int byte = getchar(); byte != EOF; byte = getchar())
      putchar(byte);
   return 7;
}

static int run_avx512(void)
{
#if defined(__x86_64__)
   __asm__ volatile(".byte 0x62, 0xf1, 0x7d, 0x48, 0xef, 0xc0"); // vpxord %zmm0, %zmm0, %zmm0
#else
   raise(SIGILL);
#endif
   return 0;
}

static int count_descriptors(void)
{
   int count = 0;
   for (int descriptor = 3; descriptor < getdtablesize() && descriptor < 30000; descriptor++)
      count += fcntl(descriptor, F_GETFD) >= 0;
   printf("%d\n", count);
   return 0;
}

// The child ends only after `memlab run` has.
static int become_daemon(void)
{
   char program[64];
   snprintf(program, sizeof program, "/proc/%d/exe", getppid());
   if (fork() == 0)
      while (access(program, F_OK) == 0)
         usleep(10000);
   return 0;
}

int main(int argc, char** argv)
{
   const char* order = argc > 1 ? argv[1] : "";
   if (strcmp(order, "signals") == 0)
      return await_signals();
   if (strcmp(order, "start") == 0)
      return describe_start();
   if (strcmp(order, "echo") == 0)
      return echo(argv + 2);
   if (strcmp(order, "avx512") == 0)
      return run_avx512();
   if (strcmp(order, "trap") == 0)
      __builtin_trap();
   if (strcmp(order, "descriptors") == 0)
      return count_descriptors();
   if (strcmp(order, "daemon") == 0)
      return become_daemon();
   return 0;
}
