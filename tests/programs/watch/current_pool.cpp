// SPDX-License-Identifier: GPL-2.0-or-later
// An allocator that takes its pool and more from variables, and whose pools move and are emptied in part.
#include "e2e/testing.h"

#include <pthread.h>

extern "C" {
long current_pool;
__thread long threads_pool;

OWN_FRAME void* take(size_t size)
{
   static long next = 0x1000;
   USE(size);
   return reinterpret_cast<void*>(next += 0x1000);
}

#define POOL_FUNCTION(name)                    \
   OWN_FRAME void name(long pool, long parent) \
   {                                           \
      USE(pool + parent + __LINE__);           \
   }
POOL_FUNCTION(pool_create)
POOL_FUNCTION(pool_move)
POOL_FUNCTION(pool_free_blocks)
POOL_FUNCTION(pool_free_children)
POOL_FUNCTION(pool_destroy)
}

namespace engine
{
namespace
{
volatile struct {
   int version, unit;
} settings = {1, 3};
} // namespace
} // namespace engine

static void take_in(long pool, size_t size)
{
   current_pool = pool;
   USE(take(size));
}

static void* work(void* /*unused*/)
{
   threads_pool = 7;
   take_in(7, 1);
   return nullptr;
}

int main()
{
   pthread_t thread;
   threads_pool = 8;
   pthread_create(&thread, nullptr, work, nullptr);
   pthread_join(thread, nullptr);
   pool_destroy(7, 0);

   for (long pool = 1; pool <= 6; pool++)
      pool_create(pool, pool % 2 ? 0 : pool - 1);
   take_in(1, 10);
   take_in(2, 20);
   take_in(3, 30);
   take_in(4, 40);
   take_in(5, 50);
   take_in(6, 60);
   pool_move(2, 3);
   pool_destroy(1, 0);
   pool_free_blocks(3, 0);
   pool_free_children(5, 0);
   return engine::settings.version - 1;
}
