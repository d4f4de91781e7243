// SPDX-License-Identifier: GPL-2.0-or-later
// A private pool with each kind of allocating function. The first argument picks a scene, the second where
// the pool's memory comes from.
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

#define API __attribute__((noinline, noipa))
#define SCENE static __attribute__((noinline)) void

enum { ARENA_SIZE = 1 << 20, GAP = 16, REFUSED_SIZE = 666, FAILED = 5 };

typedef struct {
   char* memory;
   size_t used;
} Pool;

typedef struct Node {
   struct Node* next;
   void* data;
} Node;

static Pool pool, other_pool;
static _Alignas(16) char static_arena[ARENA_SIZE];
void* volatile kept[8];
static void (*volatile while_allocating)(void);

API void* pool_alloc(Pool* from, size_t size)
{
   if (while_allocating)
      while_allocating();
   if (size == REFUSED_SIZE)
      return NULL;
   void* block = from->memory + from->used;
   from->used += GAP + (size + 15) / 16 * 16;
   return block;
}

API void pool_free(Pool* from, void* block)
{
}

API void pool_reset(Pool* from)
{
   from->used = 0;
}

API void* pool_calloc(Pool* from, size_t count, size_t size)
{
   return memset(pool_alloc(from, count * size), 0, count * size);
}

// When optimised, this jumps to pool_alloc.
API void* default_alloc(size_t size)
{
   return pool_alloc(&pool, size);
}

API int pool_get(Pool* from, void** block, size_t size)
{
   void* fresh = pool_alloc(from, size);
   *block = fresh ? fresh : (void*)from;
   return fresh ? 0 : FAILED;
}

API int pool_put(void** block, int fails)
{
   if (!fails)
      *block = NULL;
   return fails;
}

API void* pool_realloc(Pool* from, void* block, size_t size)
{
   void* fresh = size ? pool_alloc(from, size) : NULL;
   if (block && (fresh || !size))
      pool_free(from, block);
   return fresh;
}

API void* pool_alloc_far(long a, long b, long c, long d, long e, long f, long g, size_t size)
{
   return pool_alloc(&pool, size);
}

API void node_retain(Node* node)
{
}

// A node's last release lets go of the next one.
API void node_release(Node* node, int is_last) // NOLINT(misc-no-recursion)
{
   if (is_last && node->next)
      node_release(node->next, 1);
   if (is_last)
      pool_free(&pool, node);
}

API void make_ids(int count, unsigned* ids, size_t size)
{
   static unsigned last;
   for (int i = 0; i < count; i++)
      ids[i] = ++last;
}

API void drop_ids(int count, const unsigned* ids)
{
}

SCENE verdicts(void)
{
   Node* held = pool_alloc(&pool, 100);
   kept[0] = held;
   held->data = malloc(1001);
   *(void**)held->data = pool_alloc(&pool, 110);
   kept[1] = (char*)pool_alloc(&pool, 120) + 40;

   Node* lost = pool_alloc(&pool, 130); // the lost head
   lost->next = pool_alloc(&pool, 140);
   lost->next->next = lost;

   Node* freed = pool_alloc(&pool, 150);
   freed->next = pool_alloc(&pool, 160);
   pool_free(&pool, freed);

   void** volatile lost_holder = malloc(1002);
   *lost_holder = pool_alloc(&pool, 170);
   lost_holder = NULL;
}

// The pool's pointer to its arena is one to this block too.
SCENE first(void)
{
   Node* root = pool_alloc(&pool, 180);
   root->next = pool_alloc(&pool, 190);
}

SCENE forms(void)
{
   void* block;
   pool_calloc(&pool, 7, 30);
   default_alloc(220);
   pool_alloc_far(1, 2, 3, 4, 5, 6, 7, 230);
   pool_get(&pool, &block, REFUSED_SIZE);
   pool_get(&pool, &block, 240);
   pool_put(&block, FAILED);
   pool_get(&pool, &block, 250);
   pool_put(&block, 0);
   pool_alloc(&pool, REFUSED_SIZE);
   pool_free(&pool, NULL);
}

SCENE resizing(void)
{
   void* block = pool_realloc(&pool, NULL, 300);
   block = pool_realloc(&pool, block, 3000);
   pool_realloc(&pool, block, REFUSED_SIZE);
   pool_realloc(&pool, pool_alloc(&pool, 50), 0);
}

SCENE references(void)
{
   Node* shared = pool_alloc(&pool, 400);
   node_retain(shared);
   node_release(shared, 0);

   Node* head = pool_alloc(&pool, 410);
   for (Node *last = head, *end = head + 2000; last < end; last = last->next)
      last->next = pool_alloc(&pool, sizeof(Node));
   node_retain(head);
   node_release(head, 0);
   node_release(head, 1);
}

SCENE ids(void)
{
   unsigned names[5];
   make_ids(5, names, 1000); // five ids
   drop_ids(2, names + 1);
   drop_ids(-1, names);
}

SCENE resets(void)
{
   other_pool.memory = malloc(ARENA_SIZE);
   pool_alloc(&other_pool, 500);
   for (int round = 0; round < 3; round++) {
      for (int i = 0; i < 10; i++)
         pool_alloc(&pool, 100);
      pool_reset(&pool);
   }
}

static jmp_buf landing;

static void jump_out(void)
{
   while_allocating = NULL;
   longjmp(landing, 1);
}

// Its frame leaves the abandoned call's return address in place.
static API void allocate_deeper(size_t size)
{
   char untouched[4096];
   __asm__ volatile("" : : "r"(untouched) : "memory");
   pool_alloc(&pool, size);
   __asm__ volatile("");
}

SCENE jumps(void)
{
   while_allocating = jump_out;
   if (!setjmp(landing))
      pool_calloc(&pool, 1, 600);
   allocate_deeper(610);
   pool_alloc(&pool, 620);
}

static void on_signal(int number)
{
   pool_alloc(&pool, 710);
}

static void raise_signal(void)
{
   while_allocating = NULL;
   raise(SIGUSR1);
}

SCENE signals(void)
{
   char stack[1 << 16];
   sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
   for (int flags = 0; flags <= SA_ONSTACK; flags += SA_ONSTACK) {
      sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = flags}, NULL);
      while_allocating = raise_signal;
      pool_alloc(&pool, 700);
   }
   sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
}

static sigjmp_buf before_signal;

static void leave_handler(int number)
{
   siglongjmp(before_signal, 1);
}

static void survive_signal(void)
{
   if (!sigsetjmp(before_signal, 1))
      raise(SIGUSR1);
}

API void* probing_alloc(size_t size)
{
   survive_signal();
   return memset(pool_alloc(&pool, size), 0, size);
}

// The handler jumps back into a call that then goes on to an inner one.
SCENE probes(void)
{
   signal(SIGUSR1, leave_handler);
   probing_alloc(720);
}

// It frees the block itself, or leaves that to a function of the caller's.
API void pool_dispose(void* block, void (*dispose)(Pool*, void*))
{
   if (dispose)
      dispose(&pool, block);
   __asm__ volatile("");
}

SCENE callbacks(void)
{
   pool_dispose(pool_alloc(&pool, 730), NULL);
   pool_dispose(pool_alloc(&pool, 740), pool_free);
}

typedef struct {
   void* start;
   size_t size, capacity;
} Span;

// On x86 it takes the hidden pointer off the stack as it returns.
API Span span_alloc(size_t size)
{
   return (Span){pool_alloc(&pool, size), size, size};
}

SCENE spans(void)
{
   kept[0] = span_alloc(750).start;
}

API Node* node_at(void* memory)
{
   return memory;
}

SCENE reuse(void)
{
   void* memory = pool_alloc(&pool, 760);
   pool_free(&pool, memory);
   Node* node = kept[0] = node_at(memory);
   node->data = pool_alloc(&pool, 770);
}

API void add_level(Node* image, int level)
{
}

SCENE parts(void)
{
   static Node images[2];
   for (int i = 0; i < 2; i++) {
      add_level(&images[i], 0);
      node_retain(&images[i]);
      add_level(&images[i], 1);
      node_release(&images[i], 0);
   }
   node_release(&images[0], 0);
}

static ucontext_t contexts[2];
static int running;

static void switch_context(void)
{
   running = !running;
   swapcontext(&contexts[!running], &contexts[running]);
}

static void coroutine(void)
{
   pool_alloc(&pool, 810);
}

// The two calls overlap, and the first to start is the first to end.
SCENE coroutines(void)
{
   getcontext(&contexts[1]);
   contexts[1].uc_stack = (stack_t){.ss_sp = kept[0] = malloc(1 << 16), .ss_size = 1 << 16};
   contexts[1].uc_link = &contexts[0];
   makecontext(&contexts[1], coroutine, 0);
   while_allocating = switch_context;
   pool_alloc(&pool, 800);
   switch_context();
}

// One block that the threads compete for. It changes hands before `slot_free` has returned.
static char slot[64];
static int slot_is_taken;

API void* slot_alloc(size_t size)
{
   while (__atomic_exchange_n(&slot_is_taken, 1, __ATOMIC_ACQUIRE))
      sched_yield();
   return slot;
}

API int slot_free(void* block)
{
   __atomic_store_n(&slot_is_taken, 0, __ATOMIC_RELEASE);
   sched_yield();
   return 0;
}

static void* compete(void* unused)
{
   for (int i = 0; i < 200; i++)
      slot_free(slot_alloc(sizeof slot));
   return NULL;
}

SCENE threads(void)
{
   pthread_t workers[4];
   for (int i = 0; i < 4; i++)
      pthread_create(&workers[i], NULL, compete, NULL);
   for (int i = 0; i < 4; i++)
      pthread_join(workers[i], NULL);
}

static char* make_arena(const char* kind)
{
   if (strcmp(kind, "static") == 0)
      return static_arena;
   if (strcmp(kind, "mmap") == 0)
      return mmap(NULL, ARENA_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
   return calloc(ARENA_SIZE, 1);
}

int main(int argc, char** argv)
{
   static const struct {
      const char* name;
      void (*run)(void);
   } scenes[] = {{"verdicts", verdicts}, {"first", first}, {"forms", forms}, {"resizing", resizing},
      {"references", references}, {"ids", ids}, {"resets", resets}, {"jumps", jumps}, {"signals", signals},
      {"coroutines", coroutines}, {"threads", threads}, {"probes", probes}, {"callbacks", callbacks},
      {"spans", spans}, {"reuse", reuse}, {"parts", parts}};
   pool.memory = make_arena(argc > 2 ? argv[2] : "malloc");
   for (size_t i = 0; argc > 1 && i < sizeof scenes / sizeof *scenes; i++)
      if (strcmp(argv[1], scenes[i].name) == 0)
         scenes[i].run();
   return 0;
}
