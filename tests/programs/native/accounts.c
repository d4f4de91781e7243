// SPDX-License-Identifier: GPL-2.0-or-later
// Ways to allocate that test the native recorder's tables. The argument names one.
// NOLINTBEGIN(clang-analyzer-unix.Malloc)
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier)

#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define FRAME static __attribute__((noinline))
#define REQUIRE(condition) ((condition) ? (void)0 : (fputs(#condition "\n", stderr), abort()))

enum { N_SLOTS = 4000, N_THREADS = 4, PER_THREAD = 20000, PAGE = 4096 };

void* slots[N_SLOTS];
void* mapped[3];
void* volatile kept;

static unsigned next_random(void)
{
   static unsigned state = 1;
   state = state * 1664525 + 1013904223;
   return state >> 8;
}

static size_t random_size(void)
{
   static const size_t limits[] = {9, 40, 40, 130, 300, 300, 3000, 70000};
   size_t limit = limits[next_random() % 8];
   return 1 + next_random() % limit;
}

FRAME void churn(int steps)
{
   for (int i = 0; i < steps; i++) {
      void** slot = &slots[next_random() % N_SLOTS];
      unsigned choice = next_random() % 8;
      if (choice == 0) {
         *slot = realloc(*slot, random_size());
         continue;
      }
      free(*slot);
      *slot = NULL;
      if (choice == 1)
         *slot = calloc(random_size(), 2);
      else if (choice == 2)
         *slot = memalign(64, random_size());
      else if (choice == 3)
         free(malloc(random_size()));
      else if (choice < 7)
         *slot = malloc(random_size());
   }
}

FRAME void random_steps(void)
{
   churn(20000);
   if (fork() == 0) {
      churn(3000);
      for (int i = 0; i < N_SLOTS; i += 2)
         free(slots[i]), slots[i] = NULL;
      churn(3000);
      exit(0);
   }
   churn(5000);
   wait(NULL);
}

static pthread_barrier_t barrier;
static void* made[N_THREADS][PER_THREAD];

FRAME void* pass_on(void* argument)
{
   long own = (long)argument;
   for (int round = 0; round < 5; round++) {
      for (int i = 0; i < PER_THREAD / (round == 2 ? 1 : 2); i++)
         made[own][i] = malloc(100);
      pthread_barrier_wait(&barrier);
      for (int i = 0; i < PER_THREAD / (round == 2 ? 1 : 2); i++)
         free(made[(own + 1) % N_THREADS][i]);
      pthread_barrier_wait(&barrier);
   }
   return NULL;
}

static pthread_key_t key;

FRAME void at_thread_exit(void* block)
{
   free(block);
   free(malloc(77));
}

FRAME void* live_shortly(void* unused)
{
   pthread_setname_np(pthread_self(), "short");
   pthread_setspecific(key, malloc(55));
   return unused;
}

FRAME void threads(void)
{
   pthread_t all[N_THREADS];
   pthread_barrier_init(&barrier, NULL, N_THREADS);
   for (long i = 0; i < N_THREADS; i++)
      REQUIRE(pthread_create(&all[i], NULL, pass_on, (void*)i) == 0);
   for (int i = 0; i < N_THREADS; i++)
      pthread_join(all[i], NULL);
   pthread_key_create(&key, at_thread_exit);
   for (int i = 0; i < 30; i++)
      REQUIRE(pthread_create(all, NULL, live_shortly, NULL) == 0 && pthread_join(all[0], NULL) == 0);
}

// clang-format off
FRAME void tiny(void) { free(malloc(8)); }
FRAME void middling(void) { free(calloc(1, 1016)); }
FRAME void near_the_interval(void) { free(malloc(3072)); }
FRAME void growing(void) { free(realloc(malloc(100), 2000)); }
FRAME void staying(void) { void** block = malloc(200); *block = kept; kept = block; }
FRAME void big(void) { free(malloc(1 << 20)); }
// clang-format on

// A round of the first three has exactly 4096 bytes.
FRAME void patterns(void)
{
   for (int i = 0; i < 400000; i++)
      tiny(), middling(), near_the_interval();
   for (int i = 0; i < 100000; i++)
      growing(), staying();
   for (int i = 0; i < 10; i++)
      big();
}

static size_t resident_pages(char* block, size_t size)
{
   static unsigned char pages[16384];
   size_t count = 0;
   REQUIRE(mincore(block + PAGE - (size_t)block % PAGE, size - PAGE, pages) == 0);
   for (size_t i = 0; i + 1 < size / PAGE; i++)
      count += pages[i] & 1;
   return count;
}

FRAME void recycle(void)
{
   static const size_t sizes[] = {24, 33, 64, 100, 2048, 5000, 100000, 1 << 20};
   mallopt(M_MMAP_THRESHOLD, 32 << 20);
   mallopt(M_TRIM_THRESHOLD, 1 << 30);
   size_t size = 16 << 20;
   kept = malloc(size);
   printf("resident: %zu\n", resident_pages(kept, size) * PAGE >> 22);
   for (size_t i = 0; i < sizeof sizes / sizeof sizes[0]; i++) {
      free(memset(malloc(sizes[i]), 'x', sizes[i]));
      char* block = malloc(sizes[i]);
      printf("%s\n", memchr(block, 'x', sizes[i]) ? "stale" : "clear");
   }
}

FRAME void huge(void)
{
   kept = malloc(((size_t)1 << 32) + 5);
   REQUIRE(kept != NULL);
   kept = realloc(kept, ((size_t)1 << 32) + 7);
}

FRAME void run_out(void)
{
   REQUIRE(setrlimit(RLIMIT_AS, &(struct rlimit){200 << 20, RLIM_INFINITY}) == 0);
   for (size_t size = 1 << 16; size >= 16; size /= 8)
      for (void** block; (block = malloc(size)) != NULL; kept = block)
         *block = kept;
   for (void** block; (block = kept) != NULL; free(block))
      kept = *block;
   REQUIRE(setrlimit(RLIMIT_AS, &(struct rlimit){RLIM_INFINITY, RLIM_INFINITY}) == 0);
   puts("survived");
}

FRAME void branch(int levels) // NOLINT(misc-no-recursion)
{
   if (levels == 0) {
      void** block = malloc(16);
      *block = kept;
      kept = block;
      return;
   }
   branch(levels - 1);
   branch(levels - 1);
}

FRAME void many_stacks(void)
{
   branch(13);
   if (getenv("DIE"))
      kill(getpid(), SIGKILL);
}

FRAME void probe(void)
{
   static const char* const names[] = {"mallocx", "tc_malloc", "mi_malloc", "free_sized", "_Znwm"};
   for (size_t i = 0; i < sizeof names / sizeof names[0]; i++)
      printf("%s: %d\n", names[i], dlsym(RTLD_DEFAULT, names[i]) != NULL);
   void* (*mallocx)(size_t size, int flags) = (void* (*)(size_t, int))dlsym(RTLD_DEFAULT, "mallocx");
   if (mallocx)
      kept = mallocx(1234, 0);
}

FRAME void free_through_libc(void)
{
   ((void (*)(void*))dlsym(dlopen("libc.so.6", RTLD_NOW), "free"))(malloc(50000));
}

static sigjmp_buf escape;

static void jump_out(int signal)
{
   siglongjmp(escape, signal);
}

// The allocator faults as it stores its result, in the middle of the hook.
FRAME void abandon_a_call(void)
{
   signal(SIGSEGV, jump_out);
   if (!sigsetjmp(escape, 1))
      REQUIRE(posix_memalign((void**)8, 64, 10) == 99);
   kept = malloc(4321);
}

FRAME void clone_unseen(void)
{
   kept = malloc(100);
   if (syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) == 0) {
      free(kept);
      kept = malloc(999);
      syscall(SYS_exit, 0);
   }
   wait(NULL);
}

static char* map(void* address, size_t pages, int flags)
{
   return mmap(address, pages * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
}

FRAME void mappings(void)
{
   char* split = mapped[0] = map(NULL, 10, 0);
   munmap(split + (size_t)2 * PAGE, (size_t)3 * PAGE);
   mapped[1] = split + (size_t)5 * PAGE;
   map(split, 1, MAP_FIXED);
   mapped[2] = mremap(map(NULL, 4, 0), (size_t)4 * PAGE, (size_t)400 * PAGE, MREMAP_MAYMOVE);
   munmap(map(NULL, 20, 0), (size_t)20 * PAGE);
   map(NULL, 7, 0);
}

int main(int argc, char** argv)
{
   static const struct {
      const char* name;
      void (*run)(void);
   } ways[] = {{"random", random_steps}, {"threads", threads}, {"patterns", patterns}, {"recycle", recycle},
      {"huge", huge}, {"run-out", run_out}, {"stacks", many_stacks}, {"probe", probe},
      {"abandon", abandon_a_call}, {"libc", free_through_libc}, {"clone", clone_unseen},
      {"mappings", mappings}};
   for (int word = 1; word < argc; word++)
      for (size_t i = 0; i < sizeof ways / sizeof ways[0]; i++)
         if (strcmp(argv[word], ways[i].name) == 0)
            ways[i].run();
   return 0;
}
// NOLINTEND(clang-analyzer-unix.Malloc)
