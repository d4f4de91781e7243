// SPDX-License-Identifier: GPL-2.0-or-later
// Holds blocks by tagged pointers, by links in their middle, and through a running thread's variables.
// Each kind has its own size. Lost blocks, and those that only a cursor points into, have 1000 bytes or more.

#include <pthread.h>
#include <semaphore.h>
#include <sys/queue.h>
#include <unistd.h>

#include "held.h"

enum { LINK_OFFSET = 40, THREAD_STACK_SIZE = 1 << 17 };

typedef struct Link {
   struct Link *next, *previous;
} Link;

// As in Linux: the parent's address has the colour in its lowest bit.
typedef struct Node {
   uintptr_t parent;
   struct Node *right, *left;
} Node;

volatile uintptr_t tagged[8];
Link ring = {&ring, &ring};
Link ring_of_one = {&ring_of_one, &ring_of_one};
Link* chain;
Link* buckets[4];
Link* hash_head;
Node* tree;
Node* tree_of_one;
char* volatile cursors[2];
static __thread void* volatile thread_variable;
static sem_t is_parked;

OWN_FRAME static void* new_link(size_t size)
{
   return (char*)calloc(1, size) + LINK_OFFSET;
}

OWN_FRAME static void make_ring(Link* head, size_t size, int count)
{
   for (int i = 0; i < count; i++) {
      Link* link = new_link(size);
      *link = (Link){head->next, head};
      head->next->previous = link;
      head->next = link;
   }
}

OWN_FRAME static void make_chain(Link** head, size_t size, int count)
{
   for (int i = 0; i < count; i++) {
      Link* link = new_link(size);
      link->next = *head;
      *head = link;
   }
}

OWN_FRAME static void make_tree(Node** root, size_t size, int count)
{
   for (int i = 0; i < count; i++) {
      Node* parent = NULL;
      Node** place = root;
      for (int path = i + 1; *place; path /= 2) {
         parent = *place;
         place = path % 2 ? &parent->left : &parent->right;
      }
      *place = new_link(size);
      (*place)->parent = (uintptr_t)parent | (i % 2 == 0);
   }
}

OWN_FRAME static void hold_by_links(void)
{
   make_ring(&ring, 201, 5);
   make_ring(&ring_of_one, 202, 1);
   make_chain(&chain, 203, 5);
   for (int i = 0; i < 4; i++)
      make_chain(&buckets[i], 204, i == 2 ? 2 : 1);
   make_chain(&hash_head, 205, 1);
   hash_head->previous = (Link*)&hash_head;
   make_tree(&tree, 206, 7);
   make_tree(&tree_of_one, 207, 1);
}

// On a 32-bit CPU there is no room at the top.
static uintptr_t with_top_tag(void* pointer, uint64_t tag)
{
   return (uintptr_t)pointer | (uintptr_t)(tag << 47);
}

OWN_FRAME static void hold_by_tags(void)
{
   tagged[0] = (uintptr_t)malloc(101) | 1;
   tagged[1] = (uintptr_t)malloc(102) | 6;
   tagged[2] = (uintptr_t)malloc(103) | 15;
   tagged[3] = with_top_tag(malloc(104), 0x1FFF5);
   uintptr_t* parent = malloc(105);
   *parent = with_top_tag(malloc(106), 0xB400);
   tagged[4] = with_top_tag(parent, 2) | 3;
}

OWN_FRAME static void lose(void)
{
   Link lost_ring = {&lost_ring, &lost_ring};
   Link* lost_chain = NULL;
   Node* lost_tree = NULL;
   make_ring(&lost_ring, 1001, 3);
   make_chain(&lost_chain, 1002, 3);
   make_tree(&lost_tree, 1003, 3);
   uintptr_t* parent = malloc(1004);
   *parent = with_top_tag(malloc(1005), 0xB400) | 1;
   USE(parent);
   cursors[0] = (char*)memset(malloc(1006), 'x', 1006) + LINK_OFFSET;
   cursors[1] = (char*)calloc(1, 1007) + LINK_OFFSET;
}

static void* run_on(void* argument)
{
   thread_variable = malloc((size_t)argument);
   sem_post(&is_parked);
   pause();
   return NULL;
}

static void* finish(void* argument)
{
   thread_variable = malloc(1008);
   return argument;
}

OWN_FRAME static void start_threads(int leaks)
{
   pthread_t thread;
   pthread_attr_t on_heap;
   MUST(sem_init(&is_parked, 0, 0) == 0 && pthread_attr_init(&on_heap) == 0);
   MUST(pthread_attr_setstack(&on_heap, malloc(THREAD_STACK_SIZE), THREAD_STACK_SIZE) == 0);
   MUST(pthread_create(&thread, NULL, run_on, (void*)301) == 0 && sem_wait(&is_parked) == 0);
   MUST(pthread_create(&thread, &on_heap, run_on, (void*)302) == 0 && sem_wait(&is_parked) == 0);
   if (leaks)
      MUST(pthread_create(&thread, NULL, finish, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

int main(int argc, char** argv)
{
   int leaks = argc > 1 && mode_is(argv, "leak");
   start_threads(leaks);
   hold_by_tags();
   hold_by_links();
   if (leaks)
      lose();
   scrub();
   return 0;
}
