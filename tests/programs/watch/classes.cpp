// SPDX-License-Identifier: GPL-2.0-or-later
// Allocators with C++ names: members, overloads, templates, operators, and one that throws.
#include <cstddef>
#include <stdexcept>

#pragma GCC diagnostic ignored "-Wunused-parameter"

#define API __attribute__((noinline, noipa))

alignas(16) static char memory[1 << 16];
static std::size_t used;

static void* take(std::size_t size)
{
   if (size > sizeof memory)
      throw std::length_error("too big");
   used += size + 16;
   return memory + used - size;
}

namespace engine
{
struct Arena {
   API void* allocate(std::size_t size)
   {
      return take(size);
   }
   API void* allocate(const char* label, std::size_t size)
   {
      return take(size);
   }
   API void release(void* block)
   {
   }
};

template <typename Item> struct Slab {
   template <int Alignment> API Item* get(std::size_t count)
   {
      return static_cast<Item*>(take(count * sizeof(Item)));
   }
};
} // namespace engine

struct Particle {
   API static void* operator new(std::size_t size)
   {
      return take(size);
   }
   API static void operator delete(void* block)
   {
   }
   char state[48];
};

namespace
{
API void* hidden_alloc(std::size_t size)
{
   return take(size);
}
} // namespace

static API void work()
{
   engine::Arena arena;
   try {
      arena.allocate(sizeof memory + 1);
   } catch (const std::length_error&) {
      arena.allocate(96);
   }
   arena.release(arena.allocate(112));
   arena.allocate("label", 128);
   engine::Slab<long>().get<8>(20);
   Particle* volatile particle = new Particle;
   delete particle;
   particle = new Particle;
   hidden_alloc(176);
}

int main()
{
   work();
   return 0;
}
