// SPDX-License-Identifier: GPL-2.0-or-later
// Builds the heap graphs that heap_graphs.py describes on standard input.
//    block ID SIZE ALLOCATOR
//    pointer PLACE HOLDER SLOT TARGET OFFSET
// A block's stack spells its ID in digit_N frames, so that each block gets a loss record of its own.
#include "dropin.h"

#include <malloc.h>
#include <pthread.h>
#include <semaphore.h>

enum { ID_DIGITS = 5, MAX_BLOCKS = 100000, SLOTS = 4096, SLOT_PAGES = SLOTS * sizeof(void*) / PAGE };

// The order is that of PLACES in heap_graphs.py.
enum {
   GLOBAL,
   MAIN_STACK,
   THREAD_STACK,
   MAIN_TLS,
   THREAD_TLS,
   MAPPING,
   FILE_MAPPING,
   RETURNED_FRAME,
   FINISHED_THREAD,
   READ_ONLY_MAPPING,
   UNALIGNED,
   FREED_BLOCK,
   HEAP
};

typedef struct {
   size_t size;
   int allocator;
} Request;

static uintptr_t hidden_blocks[MAX_BLOCKS];
static void* places[HEAP];
static void* global_slots[SLOTS];
static __thread void* thread_slots[SLOTS];
static sem_t parked, may_finish;

FRAME void* allocate(const Request* request)
{
   switch (request->allocator) {
   case 0:
      return used(malloc(request->size));
   case 1:
      return used(calloc(1, request->size));
   case 2:
      return used(memalign(64, request->size));
   default:
      return used(realloc(used(malloc(24)), request->size));
   }
}

typedef void* Digit(const Request* request, int rest, int count);
static Digit* digits[10];

#define DIGIT(n)                                                                                      \
   FRAME void* digit_##n(const Request* request, int rest, int count)                                 \
   {                                                                                                  \
      return used(count == 1 ? allocate(request) : digits[rest % 10](request, rest / 10, count - 1)); \
   }                                                                                                  \
   __attribute__((constructor)) static void register_##n(void)                                        \
   {                                                                                                  \
      digits[n] = digit_##n;                                                                          \
   }
DIGIT(0)
DIGIT(1)
DIGIT(2)
DIGIT(3)
DIGIT(4)
DIGIT(5)
DIGIT(6)
DIGIT(7)
DIGIT(8)
DIGIT(9)

FRAME void* stay_alive(void* argument)
{
   void* slots[SLOTS] = {NULL};
   places[THREAD_STACK] = used((void*)slots);
   places[THREAD_TLS] = (void*)thread_slots;
   sem_post(&parked);
   while (used((void*)slots) != NULL)
      pause();
   return argument;
}

FRAME void* finish_later(void* argument)
{
   void* slots[SLOTS] = {NULL};
   places[FINISHED_THREAD] = used((void*)slots);
   sem_post(&parked);
   sem_wait(&may_finish);
   used((void*)slots);
   return argument;
}

FRAME void read_block(void)
{
   int id = 0;
   Request request = {0, 0};
   REQUIRE(scanf("%d %zu %d", &id, &request.size, &request.allocator) == 3 && id < MAX_BLOCKS);
   hidden_blocks[id] = hide(digits[id % 10](&request, id / 10, ID_DIGITS));
}

FRAME void read_pointer(void)
{
   int place = 0, holder = 0, target = 0;
   size_t slot = 0, offset = 0;
   REQUIRE(scanf("%d %d %zu %d %zu", &place, &holder, &slot, &target, &offset) == 5);
   void* pointer = inside(reveal(hidden_blocks[target]), offset);
   if (place == HEAP) {
      store(reveal(hidden_blocks[holder]), slot, pointer);
   } else if (place == FREED_BLOCK) {
      size_t words = 1 + slot % 32;
      void* freed = malloc(words * sizeof(void*));
      store(freed, words - 1, pointer);
      free(used(freed));
   } else if (place == UNALIGNED) {
      REQUIRE(slot < SLOTS / 2);
      memcpy(inside(places[UNALIGNED], 2 * slot * sizeof(void*) + 3), (void*)&pointer, sizeof pointer);
   } else {
      // From the top down: the top of a dead frame is what the frames of exit come to lie over.
      REQUIRE(slot < SLOTS);
      store(places[place], SLOTS - 1 - slot, pointer);
   }
}

FRAME void build_graphs(void)
{
   void* slots[SLOTS] = {NULL};
   char word[16];
   places[RETURNED_FRAME] = used((void*)slots);
   while (scanf("%15s", word) == 1) {
      if (strcmp(word, "block") == 0)
         read_block();
      else
         read_pointer();
   }
   places[RETURNED_FRAME] = NULL;
}

FRAME void map_places(void)
{
   int file = memfd_create("roots", 0);
   REQUIRE(file >= 0 && ftruncate(file, sizeof global_slots) == 0);
   places[FILE_MAPPING] = mmap(NULL, sizeof global_slots, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
   places[MAPPING] = map_pages(SLOT_PAGES);
   places[READ_ONLY_MAPPING] = map_pages(SLOT_PAGES);
   places[UNALIGNED] = map_pages(SLOT_PAGES);
}

int main(void)
{
   void* slots[SLOTS] = {NULL};
   pthread_t alive, finishing;
   places[GLOBAL] = (void*)global_slots;
   places[MAIN_STACK] = used((void*)slots);
   places[MAIN_TLS] = (void*)thread_slots;
   map_places();
   sem_init(&parked, 0, 0);
   sem_init(&may_finish, 0, 0);
   REQUIRE(pthread_create(&alive, NULL, stay_alive, NULL) == 0 && sem_wait(&parked) == 0);
   REQUIRE(pthread_create(&finishing, NULL, finish_later, NULL) == 0 && sem_wait(&parked) == 0);
   build_graphs();
   sem_post(&may_finish);
   pthread_join(finishing, NULL);
   REQUIRE(mprotect(places[READ_ONLY_MAPPING], sizeof global_slots, PROT_READ) == 0);
   exit(0);
}
