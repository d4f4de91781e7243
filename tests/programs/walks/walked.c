// SPDX-License-Identifier: GPL-2.0-or-later
// Runs a random workload, walks its own heap, and prints how the walk differs from what is live.
// lint-flags: -Imemlab -D_GNU_SOURCE -Wno-missing-field-initializers
//
// Its arguments have the form NAME=NUMBER, and `setting` shows where each is used.

#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "checking.h"
#include "image/sources/own_process.h"
#include "workload.h"

enum { STACK_SIZE = 1 << 19, WORD = sizeof(UWord) };

static char** arguments;
static pthread_barrier_t done;
static ImageThread threads[MAX_WORKERS + 1];
static SizeT n_threads;

static unsigned long setting(const char* name, unsigned long otherwise)
{
   for (char** argument = arguments; *argument; argument++)
      if (text_starts_with(*argument, name) && (*argument)[strlen(name)] == '=')
         return strtoul(*argument + strlen(name) + 1, NULL, 0);
   return otherwise;
}

static unsigned ask_jemalloc_for_number(const char* name)
{
   unsigned number;
   size_t size = sizeof number;
   ASSERT(mallctl(name, &number, &size, NULL, 0) == 0);
   return number;
}

static void take_memory_with_sbrk(uint64_t* random)
{
   SizeT size = 8 + next_random(random) % 9000;
   memset(sbrk((intptr_t)size), 'x', size);
}

// sbrk fails from now on.
static void block_the_break(void)
{
   Addr end = ((Addr)sbrk(0) + 65535) & -(Addr)65536;
   ASSERT(mmap((void*)end, 65536, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED);
}

static void work(SizeT number)
{
   Worker worker = {setting("seed", 1) * 100 + number, setting("slots", N_SLOTS), setting("plain", 0)};
   if (mallctl && number == 2)
      worker.jemalloc_flags = (int)((ask_jemalloc_for_number("tcache.create") + 2) << 8 |
         (ask_jemalloc_for_number("arenas.create") + 1) << 20);
   SizeT n_calls = setting("calls", 20000);
   SizeT sbrk_every = number == 0 ? setting("sbrk_every", 0) : 0;
   SizeT block_at = number == 0 ? setting("block_break_at", -1) : (SizeT)-1;
   // sbrk takes no lock, and another thread's free may move the break too.
   static pthread_mutex_t break_lock = PTHREAD_MUTEX_INITIALIZER;
   Bool takes_turns = setting("sbrk_every", 0) != 0;
   for (SizeT i = 0; i < n_calls; i++) {
      if (takes_turns)
         pthread_mutex_lock(&break_lock);
      make_call(&worker);
      if (sbrk_every && i % sbrk_every == 0 && i < block_at)
         take_memory_with_sbrk(&worker.random);
      if (i == block_at)
         block_the_break();
      if (takes_turns)
         pthread_mutex_unlock(&break_lock);
   }
   // These make an arena outgrow its first heap.
   for (SizeT i = 0; number == 1 && i < setting("bulk", 0); i++)
      free(__atomic_exchange_n(&slots[i], malloc(100000 + i * 16), __ATOMIC_ACQ_REL));
}

// Every third thread ends, and the others wait.
static void* run_thread(void* argument)
{
   SizeT number = (SizeT)argument;
   work(number);
   if (number % 3 == 0)
      return NULL;
   threads[__atomic_fetch_add(&n_threads, 1, __ATOMIC_ACQ_REL)].thread_pointer =
      (Addr)__builtin_thread_pointer();
   pthread_barrier_wait(&done);
   for (;;)
      pause();
}

// glibc allocates a table for each thread's variables, and points at its second entry.
static void expect_table_of(const ImageThread* thread)
{
   const Addr* header = (const Addr*)thread->thread_pointer;
#ifdef __x86_64__
   header++;
#endif
   expect_block(*header - 2 * WORD);
}

static void run_workers(SizeT n_workers)
{
   pthread_t ids[MAX_WORKERS + 1];
   pthread_barrier_init(&done, NULL, 1 + n_workers - n_workers / 3);
   for (SizeT i = 1; i <= n_workers; i++) {
      // With a stack of our own, glibc frees the thread's table when it is joined.
      pthread_attr_t attributes;
      pthread_attr_init(&attributes);
      pthread_attr_setstack(&attributes,
         mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), STACK_SIZE);
      ASSERT(pthread_create(&ids[i], &attributes, run_thread, (void*)i) == 0);
   }
   work(0);
   for (SizeT i = 3; i <= n_workers; i += 3)
      pthread_join(ids[i], NULL);
   pthread_barrier_wait(&done);
   for (SizeT i = 1; i < n_threads; i++)
      expect_table_of(&threads[i]);
}

static void check(const char* name, void (*change)(Image* image))
{
   Image image;
   HeapWalk walk;
   take_image(&image, threads, n_threads);
   if (change)
      change(&image);
   walk_heap(&image, &walk);
   print_result(name, &walk, compare(&walk, NULL));
   heap_walk_free(&walk);
   image_of_own_process_free(&image);
}

static Bool is_any(Addr start)
{
   return start != 0;
}

// Nothing says what these should be, so only their number is of interest.
static void expect_first_blocks(void)
{
   Image image;
   HeapWalk walk;
   take_image(&image, threads, n_threads);
   walk_heap(&image, &walk);
   vector_for_each (block, &walk.live.blocks)
      expect_block(block->start);
   print_result("start", &walk, compare(&walk, is_any));
}

static void print_allocators_totals(void)
{
   if (mallctl) {
      size_t allocated;
      size_t size = sizeof allocated;
      mallctl("thread.tcache.flush", NULL, NULL, NULL, 0);
      mallctl("epoch", NULL, NULL, &(uint64_t){1}, sizeof(uint64_t));
      ASSERT(mallctl("stats.allocated", &allocated, &size, NULL, 0) == 0);
      printf("{\"name\": \"totals\", \"live\": %zu}\n", allocated);
   } else {
#pragma GCC diagnostic ignored "-Wdeprecated-declarations" // glibc 2.31 has no mallinfo2
      printf("{\"name\": \"totals\", \"free\": %d}\n", mallinfo().fordblks);
   }
}

// As a core file that was cut short, or a page that could not be copied.
static void lose_pages(Image* image)
{
   uint64_t random = setting("seed", 1);
   for (SizeT n_lost = 0; n_lost < setting("lost_pages", 0);) {
      Addr block = (Addr)slots[next_random(&random) % N_SLOTS];
      const Region* region = image_region_at(image, block);
      if (region) {
         region->pages[(block - region->start) / image->page_size] = PAGE_MISSING;
         n_lost++;
      }
   }
}

// As a program that writes past the end of its blocks.
static void check_with_overflows(SizeT n_overflows)
{
   uint64_t random = setting("seed", 1);
   static const UWord smashed[] = {0, (UWord)0x4141414141414141ULL, 0x10, (UWord)-1};
   Addr headers[16];
   UWord saved[COUNT_OF(headers)];
   for (SizeT i = 0; i < n_overflows;) {
      void* block = slots[next_random(&random) % N_SLOTS];
      if (block && malloc_usable_size(block) < 2000)
         headers[i++] = (Addr)block + malloc_usable_size(block);
   }
   for (SizeT i = 0; i < n_overflows; i++) {
      saved[i] = *(UWord*)headers[i];
      *(UWord*)headers[i] = smashed[next_random(&random) % COUNT_OF(smashed)];
   }
   Image image;
   HeapWalk walk;
   take_image(&image, threads, n_threads);
   walk_heap(&image, &walk);
   for (SizeT i = n_overflows; i-- > 0;)
      *(UWord*)headers[i] = saved[i];
   print_result("overflows", &walk, compare(&walk, NULL));
}

// So many small blocks, of which a share is then freed in random order.
static void time_many_blocks(SizeT count, SizeT freed_percent)
{
   void** blocks = host_map(count * sizeof *blocks);
   uint64_t random = 1;
   for (SizeT i = 0; i < count; i++)
      blocks[i] = malloc(16 + next_random(&random) % 100);
   for (SizeT left = count; left > count - count / 100 * freed_percent; left--) {
      void** chosen = &blocks[next_random(&random) % left];
      free(*chosen);
      *chosen = blocks[left - 1];
   }
   Image image;
   HeapWalk walk;
   take_image(&image, threads, n_threads);
   clock_t start = clock();
   walk_heap(&image, &walk);
   printf("{\"name\": \"many\", \"blocks\": %lu, \"seconds\": %.3f}\n", walk.live.blocks.count,
      (double)(clock() - start) / CLOCKS_PER_SEC);
}

static void save(Image* image)
{
   save_image(image, "image");
}

static void check_in_child(void)
{
   pid_t child = fork();
   if (child == 0) {
      n_threads = 1;
      check("child", NULL);
      _exit(0);
   }
   waitpid(child, NULL, 0);
}

int main(int argc, char** argv)
{
   static char buffer[4096];
   (void)setvbuf(stdout, buffer, _IOLBF, sizeof buffer);
   arguments = argv + (argc > 0);
   threads[n_threads++].thread_pointer = (Addr)__builtin_thread_pointer();
   expect_first_blocks();
   run_workers(setting("threads", 4));
   check("end", setting("save", 0) ? save : NULL);
   if (setting("fork", 0))
      check_in_child();
   if (setting("lost_pages", 0))
      check("lost_pages", lose_pages);
   if (setting("overflows", 0))
      check_with_overflows(setting("overflows", 0));
   if (setting("stepped_calls", 0))
      walk_in_mid_call(setting("seed", 1), setting("stepped_calls", 0), setting("stride", 1));
   if (setting("many", 0))
      time_many_blocks(setting("many", 0), setting("freed_percent", 0));
   if (setting("totals", 0))
      print_allocators_totals();
   _exit(0);
}
