// SPDX-License-Identifier: GPL-2.0-or-later
// Does what makes a halt hard, while halter.c halts it. The argument names the scene.

// lint-flags: -D_GNU_SOURCE -Wno-unused-parameter -Wno-missing-field-initializers

#include <assert.h>
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/system/calls.h"
#include "halting/halter.h"

static int n_halts = 100;
static _Atomic int is_over, is_wrong, n_in_hook, n_steps;

static pthread_t spawn(void* (*function)(void*), long argument, size_t stack_size)
{
   pthread_attr_t attributes;
   pthread_attr_init(&attributes);
   pthread_attr_setstacksize(&attributes, MAX_OF(stack_size, (size_t)PTHREAD_STACK_MIN));
   pthread_t thread;
   assert(pthread_create(&thread, &attributes, function, (void*)argument) == 0);
   return thread;
}

static void wait_for_halts(int count)
{
   for (int end = halter.n_halts + count; halter.n_halts < end;)
      assert(usleep(1000) == 0);
}

// Nothing may move while the threads are halted, and none may be inside a hook.
static void check_stillness(const Halt* halt)
{
   int before = n_steps;
   SYSTEM_CALL(sched_yield);
   is_wrong |= n_steps != before || n_in_hook;
}

static void* sleep_for_ever(void* unused)
{
   poll(NULL, 0, -1);
   abort();
}

static void* be_brief(void* unused)
{
   n_steps++;
   return unused;
}

static void* make_threads(void* unused)
{
   while (!is_over)
      pthread_join(spawn(be_brief, 0, 0), NULL);
   return unused;
}

static pthread_mutex_t arena = PTHREAD_MUTEX_INITIALIZER;

static void allocator(void)
{
   n_in_hook++;
   pthread_mutex_lock(&arena);
   for (int i = 0; i < 1000; i++)
      n_steps++;
   pthread_mutex_unlock(&arena);
   n_in_hook--;
}

static void* allocate(void* unused)
{
   while (!is_over)
      halter_in_hook(allocator);
   return unused;
}

static _Atomic size_t n_threads_seen;

static void count_threads(const Halt* halt)
{
   check_stillness(halt);
   n_threads_seen = halt->threads.count;
}

static void crowd(void)
{
   halter.pause_us = 50000;
   for (int i = 0; i < 400; i++)
      spawn(sleep_for_ever, 0, 0);
   halter.pause_us = 1000;
   spawn(make_threads, 0, 0);
   spawn(allocate, 0, 0);
   spawn(allocate, 0, 0);
   halter.while_halted = count_threads;
   wait_for_halts(n_halts / 4);
   assert(n_threads_seen == 404 || n_threads_seen == 405);
}

// As fork does, this holds the allocator's lock outside any hook.
static void lock_holder(void)
{
   spawn(allocate, 0, 0);
   halter.while_halted = check_stillness;
   pthread_mutex_lock(&arena);
   assert(usleep(40000) == 0);
   pthread_mutex_unlock(&arena);
   wait_for_halts(2);
}

enum { IN_REGISTER = 0x1234567, IN_VECTOR = 0x7654321 };

static __thread int own_variable;
static _Atomic Addr own_variable_at;

static void* hold_values(void* unused)
{
   pthread_setname_np(pthread_self(), "holder");
   own_variable_at = (Addr)&own_variable;
#if defined(__x86_64__)
   if (__builtin_cpu_supports("avx512f"))
      __asm__ volatile("vpbroadcastq %0, %%zmm31" : : "r"((long)IN_VECTOR));
   else if (__builtin_cpu_supports("avx2"))
      __asm__ volatile("vmovq %0, %%xmm9; vpermq $0x15, %%ymm9, %%ymm9" : : "r"((long)IN_VECTOR));
   else
      __asm__ volatile("movq %0, %%xmm9" : : "r"((long)IN_VECTOR));
   __asm__ volatile("mov %0, %%r13; 1: mov $34, %%eax; syscall; jmp 1b" : : "i"(IN_REGISTER));
#elif defined(__aarch64__)
   __asm__ volatile("mov x13, %0; ins v20.d[1], %1; 1: b 1b"
                    :
                    : "r"((long)IN_REGISTER), "r"((long)IN_VECTOR));
#else
   __asm__ volatile("vmov s9, %1; mov r10, %0; 1: b 1b" : : "r"(IN_REGISTER), "r"(IN_VECTOR) : "r10");
#endif
   return unused;
}

static void look_for_values(const Halt* halt)
{
   vector_for_each (thread, &halt->threads) {
      int n_found = thread->registers[sizeof(Addr) == 8 ? 13 : 10] == IN_REGISTER;
      n_found += text_equals(thread->name.text, "holder");
      n_found += thread->thread_pointer - own_variable_at + 4096 < 8192;
      vector_for_each (word, &thread->vectors)
         is_over |= n_found == 3 && *word == IN_VECTOR;
   }
}

static void registers(void)
{
   spawn(hold_values, 0, 0);
   halter.while_halted = look_for_values;
   for (int i = 0; i < 1000 && !is_over; i++)
      wait_for_halts(1);
   assert(is_over);
}

// Threads that are mostly between two calls, where a sighting is out of date at once.
static void* play_ball(void* ends_of)
{
   const int* ends = ends_of;
   int waiter = epoll_create1(0);
   struct epoll_event event = {EPOLLIN};
   epoll_ctl(waiter, EPOLL_CTL_ADD, ends[0], &event);
   for (char ball = 0;; ball++) {
      assert(ball % 2 ? poll(&(struct pollfd){ends[0], POLLIN}, 1, 100000) == 1
                      : epoll_wait(waiter, &event, 1, 100000) == 1);
      assert(read(ends[0], &ball, 1) == 1 && write(ends[1], &ball, 1) == 1);
      assert(ball % 16 || usleep(10) == 0);
   }
}

static void quick_calls(void)
{
   static int ends[2][2];
   assert(pipe(ends[0]) == 0 && pipe(ends[1]) == 0);
   static int players[2][2];
   for (int i = 0; i < 2; i++) {
      memcpy(players[i], (int[]){ends[i][0], ends[!i][1]}, sizeof players[i]);
      spawn(play_ball, (long)players[i], 0);
   }
   assert(write(ends[0][1], "", 1) == 1);
   wait_for_halts(5 * n_halts);
}

static _Atomic int n_signals;

static void count_signal(int number)
{
   volatile char big[100000]; // too big for the alternate stack
   for (size_t i = 0; i < sizeof big; i += 512)
      big[i] = 1;
   n_signals++;
}

static void signal_while_halted(const Halt* halt)
{
   // The first of these halts may have looked at the thread before it came to this call.
   if (n_steps > 0 && (n_steps > 2 || halter.first_thread_slept) && ++n_steps == 4) {
      n_steps = 0;
      SYSTEM_CALL(kill, halt->pid, SIGUSR1);
   }
}

static int is_interrupted_in(int way, int fd)
{
   char byte;
   sigset_t none;
   sigemptyset(&none);
   struct epoll_event event;
   static int waiter;
   waiter = waiter ? waiter : epoll_create1(0);
   halter.pause_us = 3000;
   n_steps = 1;
   long result = way == 0 ? read(fd, &byte, 1)
      : way == 1          ? nanosleep(&(struct timespec){1000}, NULL)
      : way == 2          ? epoll_wait(waiter, &event, 1, -1)
                          : sigsuspend(&none);
   return result < 0 && errno == EINTR;
}

// A signal for the process comes during a halt. It must end the call of the first thread, and no other's.
static void signals(void)
{
   static char small_stack[1 << 15];
   sigaltstack(&(stack_t){.ss_sp = small_stack, .ss_size = sizeof small_stack}, NULL);
   sigaction(SIGUSR1, &(struct sigaction){.sa_handler = count_signal}, NULL);
   spawn(sleep_for_ever, 0, 0);
   int ends[2];
   assert(pipe(ends) == 0);
   halter.while_halted = signal_while_halted;
   for (int i = 0; i < n_halts / 4; i++)
      assert(is_interrupted_in(i % 4, ends[0]) && n_signals == i + 1);
}

static void note_cleanup(void* unused)
{
   n_signals++;
}

static void* sleep_until_cancelled(void* has_small_stack)
{
   static char small_stack[1 << 15];
   halter_adopt(1 << 20);
   if (has_small_stack)
      sigaltstack(&(stack_t){.ss_sp = small_stack, .ss_size = sizeof small_stack}, NULL);
   pthread_cleanup_push(note_cleanup, NULL);
   sleep_for_ever(NULL);
   pthread_cleanup_pop(0);
   return NULL;
}

static void cancellation(void)
{
   for (int i = 0; i < n_halts / 4; i++) {
      pthread_t thread = spawn(sleep_until_cancelled, i % 2, 1 << 20);
      wait_for_halts(3);
      void* result;
      assert(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0);
      assert(result == PTHREAD_CANCELED && n_signals == i + 1);
   }
}

static _Noreturn void* be_idle(void* unused)
{
   for (;;)
      pause();
}

// glibc sends the same signal to change the ids of all threads.
static void ids_and_children(void)
{
   spawn(be_idle, 0, 0);
   for (int end = halter.n_halts + n_halts; halter.n_halts < end;) {
      assert(setresgid(-1, -1, -1) == 0);
      int status;
      pid_t child = fork();
      if (child == 0)
         _exit(0);
      assert(waitpid(child, &status, 0) == child && status == 0);
   }
   // A parent takes no signal until the child of vfork has left.
   if (vfork() == 0) { // NOLINT(clang-analyzer-security.insecureAPI.vfork)
      SYSTEM_CALL(nanosleep, (&(struct timespec){0, 100000000})); // NOLINT(clang-analyzer-unix.Vfork)
      _exit(0);
   }
   wait_for_halts(2);
}

static void* block_everything(void* unused)
{
   SYSTEM_CALL(rt_sigprocmask, SIG_BLOCK, &(ULong){~0ULL}, NULL, sizeof(ULong));
   while (halter.n_failures < 3)
      usleep(1000);
   return unused;
}

static void silent_thread(void)
{
   pthread_join(spawn(block_everything, 0, 0), NULL);
   puts(halter.failure);
   wait_for_halts(2);
}

static void* outlive_first_thread(void* first)
{
   pthread_join((pthread_t)first, NULL);
   wait_for_halts(5);
   exit(0);
}

static void first_thread_gone(void)
{
   spawn(outlive_first_thread, (long)pthread_self(), 1 << 20);
   pthread_exit(NULL);
}

static void wake_program(const Halt* halt)
{
   SYSTEM_CALL(kill, halt->pid, SIGCONT);
}

// The companion is another process, so it goes on running.
static void stopped(void)
{
   halter.after_failure = wake_program;
   while (!halter.failure || !strstr(halter.failure, "stopped"))
      kill(getpid(), SIGSTOP);
   puts(halter.failure);
   wait_for_halts(2);
}

static void die(const Halt* halt)
{
   is_over = 1;
   SYSTEM_CALL(exit, 0);
}

static void companion_dies(void)
{
   halter.while_halted = die;
   while (!is_over)
      assert(usleep(1000) == 0);
}

int main(int argc, char** argv)
{
#define SCENE(name) \
   {                \
#name, name   \
   }
   static const struct {
      const char* name;
      void (*run)(void);
   } scenes[] = {SCENE(crowd), SCENE(lock_holder), SCENE(registers), SCENE(quick_calls), SCENE(signals),
      SCENE(cancellation), SCENE(ids_and_children), SCENE(silent_thread), SCENE(first_thread_gone),
      SCENE(stopped), SCENE(companion_dies)};
   if (argc > 2)
      n_halts = (int)strtol(argv[2], NULL, 10);
   for (size_t i = 0; i < COUNT_OF(scenes); i++) {
      if (text_equals(argv[1], scenes[i].name)) {
         scenes[i].run();
         return is_wrong;
      }
   }
   return 2;
}
