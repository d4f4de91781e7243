// SPDX-License-Identifier: GPL-2.0-or-later
// Lives and ends in the ways that a preloaded recorder has to follow, one step for each argument.
// lint-flags: -Imemlab

#define _GNU_SOURCE
#include "e2e/testing.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <memlab.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PAGE = 4096, NODE_SIZE = 48, NOBODY = 65534, SMALL_STACK = 64 << 10 };

struct node {
   struct node* next;
};

struct node* cache;
void* freed_by_destructor;
static void** unforked[3];
static volatile int stops;

__attribute__((destructor)) static void free_at_last(void)
{
   free(freed_by_destructor);
}

OWN_FRAME static void leak(size_t size)
{
   USE(malloc(size));
}

OWN_FRAME static void wipe_stack(void)
{
   char dead[8192];
   explicit_bzero(dead, sizeof dead);
}

OWN_FRAME static void grow(size_t count)
{
   while (count--) {
      struct node* node = malloc(NODE_SIZE);
      node->next = cache;
      cache = node;
   }
}

// The file has the number of nodes so far, whenever the process is killed.
static void grow_for_ever(const char* path)
{
   int fd = open(path, O_RDWR | O_CREAT, 0600);
   USE(ftruncate(fd, PAGE));
   volatile unsigned long long* count = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
   for (;; ++*count) {
      grow(1);
      if (*count % 64 == 0)
         usleep(100);
   }
}

static void keep_out_of_forks(void)
{
   for (int i = 0; i < 3; i++) {
      int sharing = i == 2 ? MAP_SHARED : MAP_PRIVATE;
      unforked[i] = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
      *unforked[i] = malloc(1000);
   }
   madvise(unforked[0], PAGE, MADV_DONTFORK);
   madvise(unforked[1], PAGE, MADV_WIPEONFORK);
}

static void check_marks(void)
{
   unsigned char resident;
   pid_t child = (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
   if (child == 0)
      _exit(mincore(unforked[0], PAGE, &resident) == 0 || *unforked[1]);
   int status;
   FACT(waitpid(child, &status, 0) == child && status == 0);
}

OWN_FRAME static void give_to_epoll(void)
{
   int ends[2];
   USE(pipe(ends));
   struct epoll_event event = {EPOLLIN, {.ptr = malloc(333)}};
   epoll_ctl(epoll_create1(0), EPOLL_CTL_ADD, ends[0], &event);
}

static int count_entries(const char* path)
{
   int count = 0;
   DIR* folder = opendir(path);
   for (struct dirent* entry; (entry = readdir(folder));)
      count += entry->d_name[0] != '.';
   closedir(folder);
   return count;
}

static void look_for_strangers(void)
{
   sigset_t pending;
   struct sigaction action;
   FACT(count_entries("/proc/self/task") == 1);
   FACT(count_entries("/proc/self/fd") == 4);
   FACT(waitpid(-1, NULL, WNOHANG) == -1 && errno == ECHILD);
   FACT(sigpending(&pending) == 0 && !sigismember(&pending, SIGCHLD));
   FACT(sigaction(SIGTERM, NULL, &action) == 0 && action.sa_handler == SIG_DFL && action.sa_flags == 0);
   FACT(signal(SIGSEGV, SIG_DFL) == SIG_DFL);
}

static void forbid(unsigned call)
{
   struct sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ, call, 0, 1), BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS),
      BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
   prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
   if (syscall(
          SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &(struct sock_fprog){sizeof rules / sizeof *rules, rules}))
      abort();
}

static void pass_signal_on(int number)
{
   puts("handled"); // NOLINT(bugprone-signal-handler): the stream has no buffer
   signal(number, SIG_DFL);
   raise(number);
}

static void* churn(void* pauses)
{
   while (!stops) {
      char* block = realloc(malloc(100), 5000);
      USE(block);
      pthread_cleanup_push(free, block);
      if (pauses)
         usleep(20000);
      pthread_cleanup_pop(1);
   }
   return NULL;
}

static pthread_t start_thread(void* (*run)(void*), void* argument)
{
   pthread_t thread;
   pthread_attr_t attributes;
   pthread_attr_init(&attributes);
   pthread_attr_setstacksize(&attributes, SMALL_STACK);
   if (pthread_create(&thread, &attributes, run, argument) != 0)
      abort();
   return thread;
}

static void* load_libraries(void* unused)
{
   while (!stops) {
      dlclose(dlopen("libm.so.6", RTLD_NOW));
      usleep(500);
   }
   return unused;
}

// Forks, loads libraries, cancels threads and takes checkpoints, all at once.
static void stress(size_t n_threads, size_t rounds)
{
   pthread_t* threads = calloc(n_threads, sizeof *threads);
   pthread_t loader = start_thread(load_libraries, NULL);
   for (size_t i = 0; i < n_threads; i++)
      threads[i] = start_thread(churn, threads);
   for (size_t round = 0; round < rounds; round++) {
      for (size_t i = round % 8; i < n_threads; i += 8) {
         pthread_cancel(threads[i]);
         pthread_join(threads[i], NULL);
         threads[i] = start_thread(churn, threads);
      }
      pid_t child = fork();
      if (child == 0) {
         leak(7);
         _exit(0);
      }
      int status;
      if (MEMLAB_CHECKPOINT(NULL) == 0 || wait(&status) != child || status != 0)
         abort();
   }
   stops = 1;
   pthread_join(loader, NULL);
   for (size_t i = 0; i < n_threads; i++)
      pthread_join(threads[i], NULL);
   free(threads);
}

OWN_FRAME static size_t overflow(size_t depth) // NOLINT(misc-no-recursion)
{
   return opaque(depth) == 0 ? 0 : opaque(overflow(depth + 1));
}

static void set_tiny_signal_stack(void)
{
   size_t page = (size_t)getpagesize();
   char* guarded = mmap(NULL, 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
   mprotect(guarded + page, page, PROT_READ | PROT_WRITE);
   if (sigaltstack(&(stack_t){guarded + page, 0, 2048}, NULL) != 0)
      abort();
}

static int is(const char* step, const char* verb)
{
   return strcspn(step, " ") == strlen(verb) && strncmp(step, verb, strlen(verb)) == 0;
}

static void end(const char* step, int number)
{
   if (is(step, "exit"))
      exit(number);
   else if (is(step, "_exit"))
      _exit(number);
   else if (is(step, "quick_exit"))
      quick_exit(number);
   else if (is(step, "raise"))
      raise(number);
   else if (is(step, "fault"))
      *(volatile int*)opaque(8) = 1;
   else if (is(step, "overflow"))
      overflow(1);
   else if (is(step, "strict") && prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0)
      syscall(SYS_exit, number);
   else
      abort();
}

static int change_process(const char* step, int number)
{
   sigset_t child;
   sigemptyset(&child);
   sigaddset(&child, SIGCHLD);
   if (is(step, "close"))
      close(number);
   else if (is(step, "daemon"))
      USE(daemon(0, 0));
   else if (is(step, "nobody"))
      USE(setuid(NOBODY));
   else if (is(step, "nobody-unseen"))
      USE(((long (*)(long, ...))dlsym(dlopen("libc.so.6", RTLD_NOW), "syscall"))(SYS_setuid, NOBODY));
   else if (is(step, "unshare"))
      FACT(unshare(number) == 0);
   else if (is(step, "chroot"))
      USE(chroot("."));
   else if (is(step, "forbid-ptrace"))
      forbid(SYS_ptrace), forbid(SYS_process_vm_readv);
   else if (is(step, "forbid-extras"))
      forbid(SYS_mincore), forbid(SYS_timer_create), forbid(SYS_timer_delete), forbid(SYS_munlock);
   else if (is(step, "forbid-sendmsg"))
      forbid(SYS_sendmsg);
   else if (is(step, "lock-future"))
      USE(mlockall(MCL_FUTURE));
   else if (is(step, "tiny-signal-stack"))
      set_tiny_signal_stack();
   else if (is(step, "subreaper"))
      prctl(PR_SET_CHILD_SUBREAPER, 1);
   else if (is(step, "hold-sigchld"))
      sigprocmask(SIG_BLOCK, &child, NULL);
   else if (is(step, "handle"))
      signal(number, pass_signal_on);
   else if (is(step, "busy-thread"))
      start_thread(churn, NULL);
   else
      return 0;
   return 1;
}

static int use_memory(const char* step, const char* text, size_t number)
{
   if (is(step, "leak"))
      leak(number);
   else if (is(step, "grow"))
      grow(number);
   else if (is(step, "grow-for-ever"))
      grow_for_ever(text);
   else if (is(step, "churn"))
      churn(NULL);
   else if (is(step, "free-at-last"))
      freed_by_destructor = malloc(number);
   else if (is(step, "unforked"))
      keep_out_of_forks();
   else if (is(step, "epoll"))
      give_to_epoll();
   else if (is(step, "stress"))
      stress(number, strtoul(strchr(text, ' '), NULL, 10));
   else
      return 0;
   return 1;
}

int main(int argc, char** argv)
{
   (void)argc;
   setvbuf(stdout, NULL, _IONBF, 0);
   for (char** step = argv + 1; *step; step++) {
      char* text = strchr(*step, ' ') ? strchr(*step, ' ') + 1 : "";
      size_t number = strtoul(text, NULL, 0);
      char character;
      if (is(*step, "checkpoint")) {
         USE(MEMLAB_CHECKPOINT(*text ? text : NULL));
      } else if (is(*step, "say")) {
         puts(text);
      } else if (is(*step, "wait")) {
         puts("waiting");
         USE(read(0, &character, 1));
      } else if (is(*step, "strangers")) {
         look_for_strangers();
      } else if (is(*step, "marks")) {
         check_marks();
      } else if (is(*step, "system")) {
         USE(system(text));
      } else if (is(*step, "exec")) {
         *step = text;
         execvp(text, step);
      } else if (is(*step, "fork")) { // the child takes so many steps, and the parent those after them
         if (fork() == 0)
            step[number + 1] = NULL;
         else
            step += number, wait(NULL);
      } else if (!use_memory(*step, text, number) && !change_process(*step, (int)number)) {
         end(*step, (int)number);
      }
      wipe_stack();
   }
   return 0;
}
