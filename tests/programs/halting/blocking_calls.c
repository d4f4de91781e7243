// SPDX-License-Identifier: GPL-2.0-or-later
// Makes every kind of blocking call, each on a thread of its own, and prints those that end wrongly or early.
// A timeout that each halt began anew would never end. The argument is the timeout in milliseconds, below
// 1000.

// lint-flags: -D_GNU_SOURCE -Wno-unused-parameter -Wno-missing-field-initializers

#include <errno.h>
#include <linux/aio_abi.h>
#include <linux/futex.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <unistd.h>

enum { BIG = 3 << 20, N_PIECES = 48 };

static long ms;
static struct timespec span;
static char pattern[BIG];
static _Atomic int n_wrong;

static long now_ms(void)
{
   struct timespec now;
   clock_gettime(CLOCK_MONOTONIC, &now);
   return now.tv_sec % 1000000 * 1000 + now.tv_nsec / 1000000;
}

static struct timespec* in_time(clockid_t clock, struct timespec* when)
{
   clock_gettime(clock, when);
   when->tv_sec += (when->tv_nsec + span.tv_nsec) / 1000000000;
   when->tv_nsec = (when->tv_nsec + span.tv_nsec) % 1000000000;
   return when;
}

static int fails_with(long result, int error)
{
   return result == -1 && errno == error;
}

static int with_timeouts(int socket)
{
   struct timeval limit = {0, ms * 1000};
   setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
   setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
   return socket;
}

static int quiet_socket(void)
{
   int ends[2];
   socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
   return with_timeouts(ends[0]);
}

static int listener(struct sockaddr_un* address, socklen_t* size)
{
   int fd = socket(AF_UNIX, SOCK_STREAM, 0);
   *address = (struct sockaddr_un){AF_UNIX};
   *size = sizeof *address;
   if (bind(fd, (struct sockaddr*)address, sizeof address->sun_family) || listen(fd, 0) ||
      getsockname(fd, (struct sockaddr*)address, size))
      abort();
   return with_timeouts(fd);
}

static sigset_t* only(int number, sigset_t* set)
{
   sigemptyset(set);
   sigaddset(set, number);
   return set;
}

static void do_nothing(int number)
{
}

static void* signal_later(void* thread)
{
   usleep(ms * 1000);
   pthread_kill((pthread_t)thread, SIGUSR1);
   return NULL;
}

static void later(void* (*function)(void*), long argument)
{
   pthread_t thread;
   pthread_create(&thread, NULL, function, (void*)argument);
   pthread_detach(thread);
}

static void* send_message_later(void* queue)
{
   usleep(ms * 1000);
   msgsnd((int)(long)queue, (long[]){1, 0}, 1, 0);
   return NULL;
}

static void* feed_slowly(void* fd)
{
   for (int i = 0; i < N_PIECES; i++) {
      usleep(ms * 1000 / N_PIECES);
      if (write((int)(long)fd, pattern + i * (BIG / N_PIECES), BIG / N_PIECES) != BIG / N_PIECES)
         n_wrong++;
   }
   return NULL;
}

static void* drain_slowly(void* fd)
{
   char piece[BIG / N_PIECES];
   usleep(ms * 1000 / 2);
   for (long done = 0, count; done < BIG; done += count) {
      usleep(ms * 1000 / N_PIECES);
      count = read((int)(long)fd, piece, sizeof piece);
      if (count <= 0 || memcmp(piece, pattern + done, count) != 0)
         abort();
   }
   return NULL;
}

static int other_end(int is_pipe, void* (*peer)(void*))
{
   int ends[2];
   if (is_pipe ? pipe(ends) : socketpair(AF_UNIX, SOCK_STREAM, 0, ends))
      abort();
   later(peer, ends[0]);
   return ends[1];
}

static struct iovec pieces[] = {{pattern, 100000}, {pattern, 0}, {pattern + 100000, BIG - 100000}};

// Each gives whether the call ended as it should.
// clang-format off
#define CALLS(X) \
   X(nanosleep, nanosleep(&span, NULL) == 0) \
   X(usleep, usleep(ms * 1000) == 0) \
   X(sleep_until, clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, in_time(CLOCK_MONOTONIC, &when), NULL) == 0) \
   X(poll, poll(&(struct pollfd){quiet_socket(), POLLIN}, 1, (int)ms) == 0) \
   X(ppoll, ppoll(&(struct pollfd){quiet_socket(), POLLIN}, 1, &span, NULL) == 0) \
   X(select, select(0, NULL, NULL, NULL, &left) == 0 && left.tv_usec == 0) \
   X(pselect, pselect(0, NULL, NULL, NULL, &span, NULL) == 0) \
   X(epoll_wait, epoll_wait(epoll_create1(0), &event, 1, (int)ms) == 0) \
   X(epoll_pwait, epoll_pwait(epoll_create1(0), &event, 1, (int)ms, NULL) == 0) \
   X(futex, fails_with(syscall(SYS_futex, &(int){0}, FUTEX_WAIT_PRIVATE, 0, &span), ETIMEDOUT)) \
   X(sem_timedwait, !sem_init(&semaphore, 0, 0) && \
      fails_with(sem_timedwait(&semaphore, in_time(CLOCK_REALTIME, &when)), ETIMEDOUT)) \
   X(cond_timedwait, !pthread_mutex_lock(&mutex) && pthread_cond_timedwait( \
      &(pthread_cond_t)PTHREAD_COND_INITIALIZER, &mutex, in_time(CLOCK_REALTIME, &when)) == ETIMEDOUT) \
   X(sigtimedwait, fails_with(sigtimedwait(only(SIGUSR2, &set), NULL, &span), EAGAIN)) \
   X(pause, (later(signal_later, pthread_self()), fails_with(pause(), EINTR))) \
   X(poll_for_signal, (later(signal_later, pthread_self()), fails_with(poll(NULL, 0, -1), EINTR))) \
   X(sleep_for_signal, (later(signal_later, pthread_self()), \
      fails_with(nanosleep(&(struct timespec){1000}, &when), EINTR) && when.tv_sec > 900)) \
   X(semtimedop, (id = semget(IPC_PRIVATE, 1, 0600), \
      fails_with(semtimedop(id, &(struct sembuf){0, -1}, 1, &span), EAGAIN) & !semctl(id, 0, IPC_RMID))) \
   X(msgrcv, (id = msgget(IPC_PRIVATE, 0600), later(send_message_later, id), \
      (msgrcv(id, (long[2]){0}, 1, 0, 0) == 1) & !msgctl(id, IPC_RMID, NULL))) \
   X(io_getevents, syscall(SYS_io_setup, 1, &aio) == 0 && \
      syscall(SYS_io_getevents, aio, 1, 1, &(struct io_event){0}, &span) == 0) \
   X(socket_read, fails_with(read(quiet_socket(), &id, 1), EAGAIN)) \
   X(socket_recv, fails_with(recv(quiet_socket(), &id, 1, 0), EAGAIN)) \
   X(socket_send, (id = (int)send(quiet_socket(), pattern, BIG, 0)) > 0 && id < BIG) \
   X(socket_accept, fails_with(accept(listener(&address, &size), NULL, NULL), EAGAIN)) \
   X(socket_connect, (listener(&address, &size), \
      !connect(socket(AF_UNIX, SOCK_STREAM, 0), (struct sockaddr*)&address, size) && fails_with( \
      connect(with_timeouts(socket(AF_UNIX, SOCK_STREAM, 0)), (struct sockaddr*)&address, size), EAGAIN))) \
   X(big_write, write(other_end(1, drain_slowly), pattern, BIG) == BIG) \
   X(big_writev, writev(other_end(1, drain_slowly), pieces, 3) == BIG) \
   X(big_send, send(other_end(0, drain_slowly), pattern, BIG, 0) == BIG) \
   X(big_sendmsg, sendmsg(other_end(0, drain_slowly), &(struct msghdr){.msg_iov = pieces, .msg_iovlen = 3}, 0) == BIG) \
   X(big_recv, recv(other_end(0, feed_slowly), received, BIG, MSG_WAITALL) == BIG && !memcmp(received, pattern, BIG))
// clang-format on

#define NAME(name, is_right) #name,
#define NUMBER(name, is_right) CALL_##name,
#define CASE(name, is_right) \
   case CALL_##name:         \
      return is_right;

static const char* const names[] = {CALLS(NAME)};
enum { CALLS(NUMBER) N_CALLS };

static int make_call(long number)
{
   static char received[BIG];
   pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
   struct timeval left = {0, ms * 1000};
   struct sockaddr_un address;
   struct epoll_event event;
   struct timespec when;
   aio_context_t aio = 0;
   socklen_t size;
   sem_t semaphore;
   sigset_t set;
   int id;
   switch (number) {
      CALLS(CASE)
   default:
      return 0;
   }
}

// Sockets count their timeouts in ticks of the clock.
static void* check_call(void* number)
{
   enum { TICK_MS = 10 };
   long start = now_ms();
   int is_right = make_call((long)number);
   int error = errno;
   long taken = now_ms() - start;
   if (!is_right || taken < ms - TICK_MS)
      printf("%s: %s after %ld ms\n", names[(long)number], is_right ? "ended" : strerror(error), taken);
   else if (getenv("SHOW_TIMES"))
      printf("%s: %ld ms\n", names[(long)number], taken);
   return NULL;
}

int main(int argc, char** argv)
{
   ms = strtol(argv[argc - 1], NULL, 10);
   span = (struct timespec){0, ms * 1000000};
   for (int i = 0; i < BIG; i++)
      pattern[i] = (char)(i % 251);
   sigaction(SIGUSR1, &(struct sigaction){.sa_handler = do_nothing}, NULL);
   pthread_t threads[N_CALLS];
   for (long i = 0; i < N_CALLS; i++)
      pthread_create(&threads[i], NULL, check_call, (void*)i);
   for (long i = 0; i < N_CALLS; i++)
      pthread_join(threads[i], NULL);
   return n_wrong;
}
