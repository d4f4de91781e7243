// SPDX-License-Identifier: GPL-2.0-or-later
// Blocks whose use is known. Each function is a site. No byte is read twice, so DHAT's count of the bytes
// that were read gives the bytes that were not.

#define _GNU_SOURCE

#include "memlab.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>
#include <valgrind/valgrind.h>

#define SCENE static __attribute__((noinline)) void

static void* volatile kept[32];
static int n_kept;
static volatile long sink;
static char buffer[1 << 16];

static __attribute__((noinline)) void* keep(void* block)
{
   return kept[n_kept++] = block;
}

static void read_bytes(const volatile char* bytes, size_t count)
{
   for (size_t i = 0; i < count; i++)
      sink += bytes[i];
}

static void write_bytes(volatile char* bytes, size_t count)
{
   for (size_t i = 0; i < count; i++)
      bytes[i] = 'x';
}

SCENE never_touched(void)
{
   keep(malloc(1000));
}

SCENE only_cleared(void)
{
   keep(calloc(10, 100));
}

SCENE only_written(void)
{
   write_bytes(keep(malloc(1000)), 1000);
}

SCENE partly_read(void)
{
   char* block = keep(malloc(1000));
   write_bytes(block, 600);
   read_bytes(block + 3, 101);
}

SCENE freed_records(void)
{
   for (int i = 0; i < 100; i++) {
      volatile struct {
         int id;
         short flags, unread;
         char spare[40];
      }* record = malloc(sizeof *record);
      record->id = record->flags = record->unread = 1;
      sink += record->id + record->flags;
      free((void*)record);
   }
}

SCENE big_buffer(void)
{
   char* block = keep(malloc(64 << 20));
   write_bytes(block + (33 << 20) + 100, 4096);
   read_bytes(block + (33 << 20) + 100, 4096);
}

// Each round reads across every place at which the marks might change from one page to the next.
SCENE big_and_freed(void)
{
   for (int round = 0; round < 3; round++) {
      char* block = calloc(1, 20 << 20);
      for (size_t at = 65536 - (size_t)block % 65536 + (size_t)round * 16384, i = 0; i < 300;
           i++, at += 65536)
         sink += *(const volatile int __attribute__((aligned(1)))*)(block + at - 1);
      free(block);
   }
}

SCENE filled_by_kernel(void)
{
   int fd = open("/dev/zero", O_RDONLY);
   sink += read(fd, keep(malloc(1000)), 400);
   close(fd);
}

SCENE sent_to_kernel(void)
{
   int fd = open("/dev/null", O_WRONLY);
   sink += write(fd, keep(calloc(1, 1000)), 300);
   close(fd);
}

SCENE path_for_kernel(void)
{
   char* path = keep(calloc(1, 1000));
   write_bytes(path, 7);
   sink += access(path, F_OK);
}

// The scenes from here on are not for DHAT.

SCENE copied(void)
{
   memcpy(buffer, keep(calloc(1, 50000)), 20001);
}

SCENE measured(void)
{
   char* text = keep(calloc(1, 1000));
   write_bytes(text, 99);
   sink += (long)strlen(text);
}

SCENE compared(void)
{
   char* text = keep(calloc(1, 1000));
   write_bytes(text, 200);
   write_bytes(buffer, 49);
   buffer[49] = 'y';
   sink += memcmp(text, buffer, 200) != 0;
   sink += strcmp(text + 100, buffer) != 0;
}

SCENE grown(void)
{
   char* block = malloc(1000);
   write_bytes(block, 400);
   read_bytes(block, 100);
   for (size_t size = 2000; size <= 2048000; size *= 2) {
      sink += (long)keep(strdup("in the way"));
      block = realloc(block, size); // NOLINT(bugprone-suspicious-realloc-usage)
   }
   keep(block);
}

SCENE pool_chunks(void)
{
   static _Alignas(8) char pool[1000];
   for (int i = 0; i < 2; i++) {
      VALGRIND_MALLOCLIKE_BLOCK(pool + 4, 500, 0, 0);
      read_bytes(pool + 4 + 200L * i, 100);
      VALGRIND_FREELIKE_BLOCK(pool + 4, 0);
   }
}

__attribute__((noinline)) char* take_from_pool(size_t size)
{
   return keep(calloc(2, size));
}

SCENE named_pool(void)
{
   read_bytes(take_from_pool(300), 10);
}

// This is copied with the bytes after it. Valgrind reads code as data, so the copy needs no flush of caches.
static __attribute__((noinline, aligned(16))) int give_seven(void)
{
   return 7;
}

SCENE generated_code(void)
{
   size_t page = (size_t)getpagesize();
   char* block = keep(aligned_alloc(page, page));
   size_t is_thumb = (size_t)give_seven % 2;
   memcpy(block, (const char*)give_seven - is_thumb, 16);
   mprotect(block, page, PROT_READ | PROT_WRITE | PROT_EXEC);
   sink += ((int (*)(void))(block + is_thumb))();
}

static void* do_nothing(void* nothing)
{
   return nothing;
}

SCENE thread_stack(void)
{
   pthread_attr_t attributes;
   pthread_t thread;
   pthread_attr_init(&attributes);
   pthread_attr_setstack(&attributes, keep(malloc(1 << 18)), 1 << 18);
   pthread_create(&thread, &attributes, do_nothing, NULL);
   pthread_join(thread, NULL);
}

static void count_once(void)
{
   sink++;
}

SCENE coroutine_stack(void)
{
   static ucontext_t outer, inner;
   getcontext(&inner);
   inner.uc_stack = (stack_t){.ss_sp = keep(malloc(1 << 16)), .ss_size = 1 << 16};
   inner.uc_link = &outer;
   makecontext(&inner, count_once, 0);
   swapcontext(&outer, &inner);
}

static long resident_bytes(void)
{
   char text[100] = "";
   int fd = open("/proc/self/statm", O_RDONLY);
   sink += read(fd, text, sizeof text - 1);
   close(fd);
   return strtol(strchr(text, ' '), NULL, 10) * getpagesize();
}

// Prints how much memory a buffer takes with its marks, once it has been filled and half of it read.
// Its reads cross every border between marks.
SCENE full_buffer(void)
{
   enum { SIZE = 64 << 20 };
   long before = resident_bytes();
   char* block = keep(malloc(SIZE));
   memset(block, 1, SIZE);
   for (size_t at = 12; at + 8 <= SIZE; at += 16)
      sink += (long)*(const volatile long long __attribute__((aligned(1)))*)(block + at);
   printf("%ld\n", resident_bytes() - before);
}

// Reads each 32 bytes in one of so many ways, and prints how many bytes it has not read.
SCENE varied_buffers(void)
{
   enum { SIZE = 4 << 20 };
   long unread = 0;
   for (size_t n_ways = 200; n_ways < 2000; n_ways *= 3) {
      const char* block = keep(calloc(1, SIZE));
      unread += SIZE;
      for (size_t i = 0; i < SIZE / 32; i++)
         for (size_t bits = i % n_ways; bits; bits &= bits - 1, unread--)
            read_bytes(block + i * 32 + __builtin_ctzl(bits), 1);
   }
   printf("%ld\n", unread);
}

static int forbid_getrusage(void)
{
   struct sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_getrusage, 0, 1), BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS),
      BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
   return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
      prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){sizeof rules / sizeof *rules, rules});
}

int main(int argc, char** argv)
{
   static void (*const scenes[])(void) = {never_touched, only_cleared, only_written, partly_read,
      freed_records, big_buffer, big_and_freed, filled_by_kernel, sent_to_kernel, path_for_kernel, copied,
      measured, compared, grown, pool_chunks, named_pool, generated_code, thread_stack, coroutine_stack};
   if (argc > 1 && strcmp(argv[1], "full") == 0) {
      full_buffer();
      varied_buffers();
      return 0;
   }
   if (argc > 1 && strcmp(argv[1], "filtered") == 0) {
      int has_failed = forbid_getrusage();
      varied_buffers();
      return has_failed;
   }
   if (argc > 1 && strcmp(argv[1], "huge") == 0) {
      VALGRIND_MALLOCLIKE_BLOCK(buffer, (size_t)1 << (sizeof(size_t) * 8 - 2), 0, 0);
      VALGRIND_FREELIKE_BLOCK(buffer, 0);
   }
   for (size_t i = 0; i < sizeof scenes / sizeof *scenes && !(argc > 1 && scenes[i] == copied); i++)
      scenes[i]();
   // A leak search reads every block.
   MEMLAB_CHECKPOINT("first");
   return 0;
}
