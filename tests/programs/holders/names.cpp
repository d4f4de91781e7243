// SPDX-License-Identifier: GPL-2.0-or-later
// Holds blocks through variables and functions whose symbols say more than their names.

#include "e2e/testing.h"

#include <memory>
#include <unistd.h>

namespace
{

__attribute__((noinline)) void* xmalloc(size_t size)
{
   void* block = malloc(size);
   USE(block);
   return block;
}

} // namespace

namespace zstd
{

OWN_FRAME void* make_context()
{
   void* context = xmalloc(1000);
   USE(context);
   return context;
}

} // namespace zstd

template <class T> OWN_FRAME std::unique_ptr<T[]> make_buffer(size_t size)
{
   return std::unique_ptr<T[]>(new T[size]);
}

struct Registry {
   __attribute__((noinline)) void fill(size_t size) const
   {
      static void* volatile table = xmalloc(size); // declares table
      USE(table);
   }
};

struct State {
   void* volatile context;
   void* volatile buffer;
};

extern State state;
State state; // declares state

int main()
{
   state.context = zstd::make_context();
   state.buffer = make_buffer<char>(2000).release();
   Registry().fill(3000);
   _exit(0);
}
