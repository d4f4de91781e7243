// SPDX-License-Identifier: GPL-2.0-or-later
// Has the habits of some servers that a preloaded recorder could disturb or misjudge.
// lint-flags: -Imemlab

#define _GNU_SOURCE
#include "e2e/testing.h"

#include <dlfcn.h>
#include <limits.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <memlab.h>
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

enum { PAGE = 4096, MIB = 1 << 20, NOBODY = 65534 };

OWN_FRAME static void leak(size_t size)
{
   USE(malloc(size));
}

OWN_FRAME static void use_stack(void)
{
   char dead[16 << 10];
   explicit_bzero(dead, sizeof dead);
}

static void* map(size_t size, int sharing)
{
   return mmap(NULL, size, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
}

// The kernel refuses this advice for a locked page.
static int is_locked(void* page)
{
   return page != MAP_FAILED && madvise(page, PAGE, MADV_DONTNEED) != 0;
}

static void lock_memory(void)
{
   struct rlimit limit;
   getrlimit(RLIMIT_MEMLOCK, &limit);
   limit.rlim_cur = limit.rlim_max < 8 * MIB ? limit.rlim_max : 8 * MIB;
   setrlimit(RLIMIT_MEMLOCK, &limit);
   if (getuid() == 0)
      USE(setuid(NOBODY));
   void* too_much = map(16 * MIB, MAP_PRIVATE);
   FACT(mlockall(MCL_CURRENT) != 0);
   munmap(too_much, 16 * MIB);
   void* earlier = map(PAGE, MAP_PRIVATE);
   unsigned char is_resident = 0;
   FACT(mlockall(MCL_CURRENT | MCL_FUTURE) == 0);
   FACT(is_locked(earlier) && mincore(earlier, PAGE, &is_resident) == 0 && is_resident);
   leak(70);
   use_stack();
   USE(MEMLAB_CHECKPOINT(NULL));
   FACT(is_locked(map(3 * MIB, MAP_PRIVATE)));
}

static void* fill_stack(void* unused)
{
   volatile char most[PTHREAD_STACK_MIN - 7000];
   most[0] = 1;
   leak(70);
   USE(most[0]);
   return unused;
}

static void use_small_stack(void)
{
   pthread_t thread;
   pthread_attr_t attributes;
   pthread_attr_init(&attributes);
   pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN);
   leak(1); // so that the loader need not bind malloc on the small stack
   FACT(pthread_create(&thread, &attributes, fill_stack, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

static void on_signal(int number)
{
   USE(number);
   use_stack(); // NOLINT(bugprone-signal-handler)
}

// It allocates nothing, so no hook has seen the thread.
static void wait_for_signals(void)
{
   char* small = map(3 * PAGE, MAP_PRIVATE);
   mprotect(small, PAGE, PROT_NONE);
   sigaltstack(&(stack_t){small + PAGE, 0, 2 * PAGE}, NULL);
   FACT(sigset(SIGTERM, SIG_IGN) == SIG_DFL && ssignal(SIGINT, SIG_IGN) == SIG_DFL);
   signal(SIGUSR1, on_signal);
   puts("waiting");
   pause();

   sigset_t all;
   memset(&all, 0xff, sizeof all);
   sigprocmask(SIG_BLOCK, &all, NULL);
   int number = 0;
   puts("waiting");
   FACT(sigwait(&all, &number) == 0 && number == SIGUSR1);
   puts("waiting");
   FACT(sigwaitinfo(&all, NULL) == SIGUSR1);
   puts("waiting");
   FACT(sigtimedwait(&all, NULL, &(struct timespec){600, 0}) == SIGUSR1);
   struct signalfd_siginfo taken;
   puts("waiting");
   FACT(read(signalfd(-1, &all, 0), &taken, sizeof taken) > 0 && taken.ssi_signo == SIGUSR1);
}

static void share_memory(void)
{
   memset(map(17 * MIB, MAP_SHARED), 1, 17 * MIB);
   int scope = MEMLAB_LEAK_SCOPE_BEGIN();
   leak(70);
   use_stack();
   FACT(MEMLAB_LEAK_SCOPE_END(scope, "shared") == 1);
   USE(MEMLAB_CHECKPOINT(NULL));
}

OWN_FRAME static void give_to_epoll(void)
{
   int ends[2];
   USE(pipe(ends));
   struct epoll_event event = {EPOLLIN, {.ptr = malloc(333)}};
   epoll_ctl(epoll_create1(0), EPOLL_CTL_ADD, ends[0], &event);
}

static void* outlive_main(void* main_thread)
{
   pthread_join((pthread_t)main_thread, NULL);
   give_to_epoll();
   use_stack();
   exit(0);
}

static void hide_memory(void)
{
   prctl(PR_SET_DUMPABLE, 0);
   leak(70);
   use_stack();
   USE(MEMLAB_CHECKPOINT(NULL));
   give_to_epoll();
}

// The recorder holds its locks during a fork. It does not see a filter that is set through libc's own prctl.
static void die_in_fork(void)
{
   struct sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_clone, 0, 1), BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS),
      BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
   __typeof__(&prctl) unseen = (__typeof__(&prctl))dlsym(dlopen("libc.so.6", RTLD_NOW), "prctl");
   unseen(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
   unseen(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){sizeof rules / sizeof *rules, rules});
   puts("waiting");
   USE(getchar());
   leak(70); // an event, for which the companion needs memory
   USE(fork());
}

static int blocks_signals;

// The other thread blocks the signal of a halt, so it reaches its exit before the last report can be made.
static void* exit_too(void* unused)
{
   unsigned long long all = ~0ULL;
   syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, NULL, sizeof all);
   __atomic_store_n(&blocks_signals, 1, __ATOMIC_RELAXED);
   // That signal is pending once the report has begun.
   for (unsigned long long pending = 0; !pending; usleep(1000))
      syscall(SYS_rt_sigpending, &pending, sizeof pending);
   exit(0);
   return unused;
}

static void exit_twice(void)
{
   pthread_t thread;
   pthread_create(&thread, NULL, exit_too, NULL);
   while (!__atomic_load_n(&blocks_signals, __ATOMIC_RELAXED))
      usleep(1000);
   leak(70);
}

static void wait_as_tracer(void)
{
   FACT(waitpid(-1, NULL, __WALL) == -1);
   leak(70);
   use_stack();
   USE(MEMLAB_CHECKPOINT(NULL));
   puts("waiting");
   USE(getchar());
}

int main(int argc, char** argv)
{
   (void)argc;
   setvbuf(stdout, NULL, _IONBF, 0);
   pthread_t thread;
   if (mode_is(argv, "lock"))
      lock_memory();
   else if (mode_is(argv, "small-stack"))
      use_small_stack();
   else if (mode_is(argv, "signals"))
      wait_for_signals();
   else if (mode_is(argv, "share"))
      share_memory();
   else if (mode_is(argv, "hide"))
      hide_memory();
   else if (mode_is(argv, "exit-twice"))
      exit_twice();
   else if (mode_is(argv, "wait-for-all"))
      wait_as_tracer();
   else if (mode_is(argv, "die-in-fork"))
      die_in_fork();
   else if (pthread_create(&thread, NULL, outlive_main, (void*)pthread_self()) == 0)
      pthread_exit(NULL);
   use_stack();
   return 0;
}
