// SPDX-License-Identifier: GPL-2.0-or-later
// Does what servers do to themselves, one step for each argument, and prints what it observes.
// lint-flags: -Imemlab

#define _GNU_SOURCE
#include "e2e/testing.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <memlab.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { NOBODY = 65534, WAIT_MS = 150 };

void* kept[64];
static size_t n_kept;

static void take_steps(char** step);

static void must(int result)
{
   if (result < 0) {
      perror("a step failed");
      _exit(70);
   }
}

OWN_FRAME static void leak(size_t size)
{
   USE(malloc(size));
}

static long now_ms(void)
{
   struct timespec now;
   clock_gettime(CLOCK_MONOTONIC, &now);
   return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void wait_for_line(void)
{
   char character;
   puts("waiting");
   while (read(0, &character, 1) == 1 && character != '\n') {
   }
}

// Computes, and makes no call that could block, until the file exists.
static void spin_until(const char* path)
{
   puts("spinning");
   while (access(path, F_OK) != 0)
      for (size_t i = 0; i < 1000000; i++)
         USE(i);
}

// Each of these would end early, with EINTR, if a signal woke it.
static void wait_in_every_way(void)
{
   struct timespec time = {0, WAIT_MS * 1000000L};
   struct epoll_event event;
   sigset_t none;
   int ends[2];
   char byte;
   sigemptyset(&none);
   must(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
   must(setsockopt(
      ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0, WAIT_MS * 1000L}, sizeof(struct timeval)));
   long start = now_ms();
   FACT(poll(NULL, 0, WAIT_MS) == 0);
   FACT(nanosleep(&time, NULL) == 0);
   FACT(epoll_wait(epoll_create1(0), &event, 1, WAIT_MS) == 0);
   FACT(sigtimedwait(&none, NULL, &time) == -1 && errno == EAGAIN);
   FACT(read(ends[0], &byte, 1) == -1 && errno == EAGAIN);
   FACT(now_ms() - start >= 5L * WAIT_MS - 10);
}

static int count_threads(void)
{
   int count = 0;
   DIR* tasks = opendir("/proc/self/task");
   for (struct dirent* entry; (entry = readdir(tasks));)
      count += entry->d_name[0] != '.';
   closedir(tasks);
   return count;
}

static void look_for_strangers(void)
{
   sigset_t child, pending;
   sigemptyset(&child);
   sigaddset(&child, SIGCHLD);
   sigprocmask(SIG_BLOCK, &child, NULL);
   prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, NULL); // fails, and only asks whether there are filters
   poll(NULL, 0, 1);
   FACT(count_threads() == 1);
   poll(NULL, 0, 1);
   FACT(unshare(CLONE_NEWUSER) == 0);
   poll(NULL, 0, 1);
   FACT(wait(NULL) == -1 && errno == ECHILD);
   FACT(sigpending(&pending) == 0 && !sigismember(&pending, SIGCHLD));
   FACT(open("/dev/null", O_RDONLY) == 3);
}

// From here on, the calls that memlab might make of its own accord kill the process.
static void forbid_new_resources(void)
{
#define KILL_FOR(call) \
   BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_##call, 0, 1), BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS)
   struct sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      KILL_FOR(accept4), KILL_FOR(clone), KILL_FOR(socket), KILL_FOR(getrusage),
      BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
   must(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
   must(
      prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){sizeof rules / sizeof *rules, rules}));
}

static void* take_steps_in_thread(void* steps)
{
   take_steps(steps);
   exit(0);
}

static int is(const char* step, const char* verb)
{
   return strcspn(step, " ") == strlen(verb) && strncmp(step, verb, strlen(verb)) == 0;
}

static void confine(const char* step, const char* text)
{
   if (is(step, "nobody")) {
      must(setgroups(0, NULL));
      must(setgid(NOBODY));
      must(setuid(NOBODY));
   } else if (is(step, "chroot")) {
      must(chroot(text));
      must(chdir("/"));
   } else if (is(step, "chdir")) {
      must(chdir(text));
   } else if (is(step, "close-all")) {
      closefrom(0);
   } else if (is(step, "use-all-descriptors")) {
      while (dup(1) >= 0) {
      }
   } else if (is(step, "output-to")) {
      must(dup2(open(text, O_WRONLY | O_CREAT, 0600), 1));
   } else if (is(step, "strangers-link")) {
      must(symlink("precious", text));
      must(lchown(text, NOBODY, NOBODY));
   } else if (is(step, "next-pid")) {
      int fd = open("/proc/sys/kernel/ns_last_pid", O_WRONLY);
      must(dprintf(fd, "%ld", strtol(text, NULL, 10) - 1));
   } else if (is(step, "seccomp")) {
      forbid_new_resources();
   } else {
      abort();
   }
}

static void take_steps(char** step) // NOLINT(misc-no-recursion)
{
   for (; *step; step++) {
      char* text = strchr(*step, ' ') ? strchr(*step, ' ') + 1 : "";
      size_t number = strtoul(text, NULL, 10);
      if (is(*step, "keep")) {
         kept[n_kept++] = malloc(number);
      } else if (is(*step, "leak")) {
         leak(number);
      } else if (is(*step, "checkpoint")) {
         USE(MEMLAB_CHECKPOINT(NULL));
      } else if (is(*step, "monitor")) {
         VALGRIND_MONITOR_COMMAND(text);
      } else if (is(*step, "count-threads")) {
         for (size_t i = 0; i < number; i++)
            must(poll(NULL, 0, (int)(i % 3)) == 0 && count_threads() == 1 ? 0 : -1);
      } else if (is(*step, "reopen-input-until")) {
         puts("reopening");
         while (access(text, F_OK) != 0)
            must(close(0) == 0 && open("/dev/null", O_RDONLY) == 0 ? 0 : -1);
      } else if (is(*step, "wait")) {
         wait_for_line();
      } else if (is(*step, "spin-until")) {
         spin_until(text);
      } else if (is(*step, "wait-in-every-way")) {
         wait_in_every_way();
      } else if (is(*step, "look-for-strangers")) {
         look_for_strangers();
      } else if (is(*step, "fork")) { // the child takes so many steps, and the parent those after them
         pid_t child = fork();
         if (child == 0)
            step[number + 1] = NULL;
         else
            step += number, waitpid(child, NULL, 0), printf("child %d\n", child);
      } else if (is(*step, "exec")) {
         *step = text;
         execv(text, step);
      } else if (is(*step, "main-leaves")) {
         pthread_t thread;
         pthread_create(&thread, NULL, take_steps_in_thread, step + 1);
         pthread_exit(NULL);
      } else {
         confine(*step, text);
      }
   }
}

int main(int argc, char** argv)
{
   (void)argc;
   setvbuf(stdout, NULL, _IONBF, 0);
   take_steps(argv + 1);
   return 0;
}
