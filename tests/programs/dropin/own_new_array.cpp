// SPDX-License-Identifier: GPL-2.0-or-later
// Replaces only operator new, so that the runtime's operator new[] passes its calls on.

#include <cstdlib>
#include <new>

[[gnu::noinline]] void* operator new(std::size_t size)
{
   return std::malloc(size);
}

[[gnu::noinline]] void operator delete(void* block) noexcept
{
   std::free(block);
}

[[gnu::noinline]] void operator delete(void* block, std::size_t) noexcept
{
   std::free(block);
}

static void* volatile last;

int main()
{
   last = new char[1337];
   last = new long;
   last = nullptr;
}
