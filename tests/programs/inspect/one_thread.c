// SPDX-License-Identifier: GPL-2.0-or-later
// One thread that waits or spins in the way that its argument names, and prints how that ends. As a library,
// it allocates in its constructor.

#define _GNU_SOURCE
#include <errno.h>
#include <link.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static void* volatile early;
static volatile sig_atomic_t is_told;

__attribute__((constructor)) static void allocate_early(void)
{
   early = malloc(4321); // in the constructor
}

static void on_signal(int number)
{
   is_told = number;
}

// Keeps patterns in a wide register, in the carry flag and in the red zone until the signal comes. Gives 0 if
// all have lasted.
static long spin(void)
{
   long lost = 0;
#ifdef __x86_64__
   __asm__ volatile(
      "sub $256, %%rsp; movq $0x1234, -128(%%rsp); movq $0x5678, -8(%%rsp)\n"
      "vpcmpeqd %%xmm1, %%xmm1, %%xmm1; vinsertf128 $1, %%xmm1, %%ymm1, %%ymm1; stc\n"
      "1: mov (%1), %%ecx; jrcxz 1b\n"
      "setnc %b0; vextractf128 $1, %%ymm1, %%xmm1; vmovq %%xmm1, %%rcx; not %%rcx; or %%rcx, %0\n"
      "mov -128(%%rsp), %%rcx; add -8(%%rsp), %%rcx; sub $0x68AC, %%rcx; or %%rcx, %0\n"
      "add $256, %%rsp; vzeroupper"
      : "+&a"(lost)
      : "d"(&is_told)
      : "rcx", "xmm1", "cc", "memory");
#endif
   return lost;
}

static void kill_on_call(unsigned number)
{
   struct sock_filter code[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
   prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
   prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, code});
}

static long allocate(void)
{
   void* volatile blocks[16] = {0};
   for (unsigned i = 0; !is_told; i++) {
      free(blocks[i % 16]);
      blocks[i % 16] = malloc(2000 + i % 7 * 900);
   }
   return 0; // NOLINT(clang-analyzer-unix.Malloc)
}

static int keep_lock(struct dl_phdr_info* info, size_t size, void* unused)
{
   (void)info, (void)size, (void)unused;
   puts("locked");
   fflush(stdout);
   return getchar();
}

static void* keep_loader_busy(void* signals)
{
   pthread_sigmask(SIG_BLOCK, signals, NULL);
   dl_iterate_phdr(keep_lock, NULL);
   return NULL;
}

static int read_line(void* unused)
{
   (void)unused;
   return (int)read(STDIN_FILENO, &(char){0}, 1);
}

// Nothing interrupts a thread that waits for its vfork child.
static void* get_stuck(void* unused)
{
   static _Alignas(16) char stack[1 << 16];
   read_line(unused);
   clone(read_line, stack + sizeof stack, CLONE_VM | CLONE_VFORK, NULL);
   return NULL;
}

static long wait_in(const char* call, int milliseconds)
{
   struct timespec length = {milliseconds / 1000, milliseconds % 1000 * 1000000L};
   struct epoll_event event;
   sigset_t signals;
   sigemptyset(&signals);
   int pair[2];
   socketpair(AF_UNIX, SOCK_STREAM, 0, pair);
   setsockopt(
      pair[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = length.tv_sec}, sizeof(struct timeval));
   int poller = epoll_create1(0);
   if (strcmp(call, "locked") == 0 && mlockall(MCL_FUTURE) != 0)
      return -1;
   if (strcmp(call, "beside a vfork") == 0)
      pthread_create(&(pthread_t){0}, NULL, get_stuck, NULL);
   puts("ready");
   fflush(stdout);
   if (strcmp(call, "epoll_wait") == 0)
      return epoll_wait(poller, &event, 1, milliseconds);
   if (strcmp(call, "sigtimedwait") == 0)
      return sigtimedwait(&signals, NULL, &length);
   if (strcmp(call, "recv") == 0)
      return recv(pair[0], &event, 1, 0);
   if (strcmp(call, "nanosleep") == 0)
      return nanosleep(&length, NULL);
   if (strcmp(call, "ppoll") == 0)
      return ppoll(NULL, 0, &length, &signals);
   if (strcmp(call, "allocate") == 0)
      return allocate();
   if (strcmp(call, "beside a lock") == 0) {
      sigaddset(&signals, SIGUSR1);
      pthread_create(&(pthread_t){0}, NULL, keep_loader_busy, &signals);
      return poll(NULL, 0, milliseconds);
   }
   return strcmp(call, "spin") == 0 ? spin() : poll(NULL, 0, milliseconds);
}

int main(int count, char** arguments)
{
   prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
   sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
   if (count > 3)
      kill_on_call(strcmp(arguments[3], "mprotect") == 0 ? SYS_mprotect : SYS_mincore);
   long result = wait_in(arguments[1], (int)strtol(arguments[2], NULL, 10));
   printf(
      "%s, %s\n", result >= 0 ? (result ? "damaged" : "done") : strerror(errno), is_told ? "told" : "untold");
   return 0;
}
