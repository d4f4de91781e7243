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

struct Source {
   virtual void* get(std::size_t size) = 0;
};

struct Scratch {
   virtual void* borrow(std::size_t size) = 0;
   int users = 0;
};

struct Named {
   virtual void rename()
   {
   }
};

// A call through a base other than the first goes by a thunk.
struct Region : Named, Source, virtual Scratch {
   API void* get(std::size_t size) override
   {
      return take(size);
   }
   API void* borrow(std::size_t size) override
   {
      return take(size);
   }
   API void clear()
   {
   }
};

static API void use_bases()
{
   Region region;
   Source* volatile source = &region;
   Scratch* volatile scratch = &region;
   source->get(192);
   scratch->borrow(208);
   region.clear();
}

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
   use_bases();
   return 0;
}
