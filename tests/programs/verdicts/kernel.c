// SPDX-License-Identifier: GPL-2.0-or-later
// Gives the kernel its only pointers to blocks of under 1000 bytes, and to a signal stack. Bigger blocks are
// lost, because the kernel has dropped the pointer or given it back.

#include <fcntl.h>
#include <liburing.h>
#include <linux/aio_abi.h>
#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <mqueue.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "held.h"

static int leaks;

OWN_FRAME static int watch(int epoll, int operation, int fd, size_t size, size_t offset)
{
   struct epoll_event event = {EPOLLIN, {.ptr = (char*)malloc(size) + offset}};
   MUST(epoll_ctl(epoll, operation, fd, &event) == 0);
   return fd;
}

OWN_FRAME static void use_epoll(void)
{
   int epoll = epoll_create1(0);
   watch(epoll, EPOLL_CTL_ADD, eventfd(0, 0), 101, 0);
   watch(epoll, EPOLL_CTL_ADD, eventfd(0, 0), 102, 48);
   int fd = watch(epoll, EPOLL_CTL_ADD, eventfd(0, 0), 103, 0);
   MUST(fcntl(fd, F_DUPFD_CLOEXEC, 0) >= 0 && close(fd) == 0);
   fd = epoll;
   MUST((epoll = dup(fd)) >= 0 && close(fd) == 0);
   if (!leaks)
      return;
   watch(epoll, EPOLL_CTL_MOD, watch(epoll, EPOLL_CTL_ADD, eventfd(0, 0), 1001, 0), 104, 0);
   MUST(epoll_ctl(epoll, EPOLL_CTL_DEL, watch(epoll, EPOLL_CTL_ADD, eventfd(0, 0), 1002, 0), NULL) == 0);
   close(watch(epoll, EPOLL_CTL_ADD, eventfd(0, 0), 1003, 0));
   dup2(STDIN_FILENO, watch(epoll, EPOLL_CTL_ADD, eventfd(0, 0), 1004, 0));
   epoll = epoll_create1(0);
   watch(epoll, EPOLL_CTL_ADD, eventfd(0, 0), 1005, 0);
   close(epoll);
}

static void* set_signal_stack(void* size)
{
   MUST(sigaltstack(&(stack_t){.ss_sp = malloc((size_t)size), .ss_size = (size_t)size}, NULL) == 0);
   return NULL;
}

OWN_FRAME static void use_thread_pointers(void)
{
   pthread_t thread;
   if (leaks) {
      set_signal_stack((void*)70001);
      MUST(pthread_create(&thread, NULL, set_signal_stack, (void*)70002) == 0);
      pthread_join(thread, NULL);
   }
   set_signal_stack((void*)70000);
   MUST(syscall(SYS_set_robust_list, calloc(1, 201), sizeof(struct robust_list_head)) == 0);
   syscall(SYS_set_tid_address, calloc(1, 202));
}

static struct sigevent with_block(size_t size)
{
   return (struct sigevent){
      .sigev_value.sival_ptr = malloc(size), .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1};
}

static mqd_t new_queue(void)
{
   char name[40];
   snprintf(name, sizeof name, "/memlab-test-%d", getpid());
   mqd_t queue = mq_open(name, O_RDWR | O_CREAT | O_EXCL, 0600, NULL);
   MUST(queue >= 0 && mq_unlink(name) == 0);
   return queue;
}

OWN_FRAME static void use_signals(void)
{
   timer_t timer;
   sigset_t blocked;
   struct sigevent event = with_block(301);
   MUST(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);

   mqd_t queue = new_queue();
   sigemptyset(&blocked);
   sigaddset(&blocked, SIGRTMIN);
   sigprocmask(SIG_BLOCK, &blocked, NULL);
   if (leaks) {
      event = with_block(1006);
      MUST(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0 && timer_delete(timer) == 0);
      event = with_block(1007);
      MUST(mq_notify(queue, &event) == 0 && mq_notify(queue, NULL) == 0);
      MUST(sigqueue(getpid(), SIGRTMIN, with_block(1008).sigev_value) == 0);
   }
   event = with_block(302);
   MUST(mq_notify(queue, &event) == 0);
   MUST(sigqueue(getpid(), SIGRTMIN, with_block(303).sigev_value) == 0);
   if (leaks)
      MUST(sigwaitinfo(&blocked, NULL) == SIGRTMIN);
}

// The read finishes at once, and its event waits in the kernel.
OWN_FRAME static void submit_read(aio_context_t context, size_t size)
{
   static char byte;
   struct iocb request = {.aio_data = (uintptr_t)malloc(size),
      .aio_fildes = open("/dev/zero", O_RDONLY),
      .aio_buf = (uintptr_t)&byte,
      .aio_nbytes = 1};
   MUST(syscall(SYS_io_submit, context, 1L, &(struct iocb*){&request}) == 1);
}

OWN_FRAME static void use_aio(void)
{
   aio_context_t context = 0;
   struct io_event event;
   MUST(syscall(SYS_io_setup, 8, &context) == 0);
   if (leaks) {
      submit_read(context, 1009);
      MUST(syscall(SYS_io_getevents, context, 1L, 1L, &event, NULL) == 1);
   }
   submit_read(context, 401);
}

OWN_FRAME static void submit_poll(struct io_uring* ring, int is_ready, size_t size)
{
   struct io_uring_sqe* entry = io_uring_get_sqe(ring);
   io_uring_prep_poll_add(entry, eventfd(is_ready, 0), POLLIN);
   io_uring_sqe_set_data(entry, size ? malloc(size) : NULL);
   MUST(io_uring_submit(ring) == 1);
}

OWN_FRAME static void use_io_uring(void)
{
   static struct io_uring ring;
   struct io_uring_cqe* completion;
   MUST(io_uring_queue_init(2, &ring, 0) == 0);
   submit_poll(&ring, 0, 501);
   for (int i = 0; i < 2; i++) // these take the place of its entry
      submit_poll(&ring, 0, 0);
   if (leaks) {
      submit_poll(&ring, 1, 1010);
      MUST(io_uring_wait_cqe(&ring, &completion) == 0);
      io_uring_cqe_seen(&ring, completion);
   }
   submit_poll(&ring, 1, 502);
}

OWN_FRAME static void submit_unfinished_poll(size_t size)
{
   aio_context_t context = 0;
   struct iocb request = {.aio_data = (uintptr_t)malloc(size),
      .aio_lio_opcode = IOCB_CMD_POLL,
      .aio_fildes = eventfd(0, 0),
      .aio_buf = POLLIN};
   MUST(syscall(SYS_io_setup, 8, &context) == 0);
   MUST(syscall(SYS_io_submit, context, 1L, &(struct iocb*){&request}) == 1);
}

// It has as many completions as submissions, and yet goes on if it has a block.
OWN_FRAME static void poll_ring(size_t size)
{
   static struct io_uring ring;
   struct io_uring_cqe* completion;
   MUST(io_uring_queue_init(2, &ring, 0) == 0);
   struct io_uring_sqe* entry = io_uring_get_sqe(&ring);
   (size ? io_uring_prep_poll_multishot : io_uring_prep_poll_add)(entry, eventfd(1, 0), POLLIN);
   io_uring_sqe_set_data(entry, size ? malloc(size) : NULL);
   MUST(io_uring_submit(&ring) == 1 && io_uring_wait_cqe(&ring, &completion) == 0);
   entry->user_data = completion->user_data = 0;
   io_uring_cqe_seen(&ring, completion);
}

// Gives the kernel a block of 600 bytes in the one way that `way` names. The way "nothing" only looks alike.
OWN_FRAME static void use_one_way(const char* way)
{
   sigset_t blocked;
   sigemptyset(&blocked);
   sigaddset(&blocked, SIGRTMIN);
   sigaddset(&blocked, SIGPIPE);
   sigprocmask(SIG_BLOCK, &blocked, NULL);
   mqd_t queue = new_queue();
   struct sigevent event = with_block(strcmp(way, "nothing") ? 600 : 1608);
   if (strcmp(way, "signal") == 0) {
      MUST(sigqueue(getpid(), SIGRTMIN, event.sigev_value) == 0);
   } else if (strcmp(way, "notice") == 0) {
      MUST(mq_notify(queue, &event) == 0);
   } else if (strcmp(way, "robust") == 0) {
      memset(event.sigev_value.sival_ptr, 0, 600);
      MUST(syscall(SYS_set_robust_list, event.sigev_value.sival_ptr, sizeof(struct robust_list_head)) == 0);
   } else if (strcmp(way, "nothing") == 0) {
      raise(SIGPIPE);
      poll_ring(0);
   } else {
      free(event.sigev_value.sival_ptr);
      (strcmp(way, "aio") ? poll_ring : submit_unfinished_poll)(600);
   }
}

OWN_FRAME static void lose_one_block(void)
{
   void* volatile block = malloc(2008);
   MUST(block);
}

static void forbid(int call)
{
   struct sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ, call, 0, 1), BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS),
      BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
   MUST(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
   MUST(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
           &(struct sock_fprog){sizeof rules / sizeof *rules, rules}) == 0);
}

int main(int argc, char** argv)
{
   if (argc > 2 && mode_is(argv, "filter")) {
      forbid(SYS_get_robust_list);
      return execvp(argv[2], argv + 2);
   }
   if (argc > 2 && mode_is(argv, "only")) {
      if (argc > 3)
         MUST(setuid(65534) == 0);
      use_one_way(argv[2]);
      lose_one_block();
      scrub();
      MUST(write(STDOUT_FILENO, "ready\n", 6) == 6);
      return (int)read(STDIN_FILENO, &leaks, 1);
   }
   leaks = argc > 1 && mode_is(argv, "leak");
   use_epoll();
   use_thread_pointers();
   use_signals();
   use_aio();
   use_io_uring();
   scrub();
   return 0;
}
