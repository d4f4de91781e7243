// SPDX-License-Identifier: GPL-2.0-or-later
// Prints what a program can observe of operator new: bad_alloc, the new handler and alignment.

#include <cstdint>
#include <new>

#include "testing.h"

constexpr std::align_val_t wide{4096};
static int handler_calls;

struct Refusal : std::bad_alloc {
};

template <typename Exception, typename Call> static bool throws(Call call)
{
   try {
      USE(call());
   } catch (const Exception&) {
      return true;
   }
   return false;
}

static void give_up_on_third_call()
{
   operator delete(operator new(32));
   if (++handler_calls % 3 == 0)
      std::set_new_handler(nullptr);
}

template <typename Call> static bool retries_then_throws(Call call)
{
   handler_calls = 0;
   std::set_new_handler(give_up_on_third_call);
   return throws<std::bad_alloc>(call) && handler_calls == 3;
}

static void refuse()
{
   handler_calls++;
   throw Refusal();
}

int main()
{
   const size_t huge = opaque(SIZE_MAX / 4 + 1);
   FACT(throws<std::bad_alloc>([=] { return operator new(huge); }));
   FACT(throws<std::bad_alloc>([=] { return operator new[](huge); }));
   FACT(throws<std::bad_alloc>([=] { return operator new(huge, wide); }));
   FACT(throws<std::bad_alloc>([=] { return operator new[](huge, wide); }));
   FACT(operator new(huge, std::nothrow) == nullptr);
   FACT(operator new[](huge, std::nothrow) == nullptr);
   FACT(operator new(huge, wide, std::nothrow) == nullptr);
   FACT(operator new[](huge, wide, std::nothrow) == nullptr);

   FACT(retries_then_throws([=] { return operator new(huge); }));
   FACT(retries_then_throws([=] { return operator new[](huge); }));
   FACT(retries_then_throws([=] { return operator new(huge, wide); }));

   handler_calls = 0;
   std::set_new_handler(refuse);
   FACT(throws<Refusal>([=] { return operator new(huge); }));
   FACT(operator new(huge, std::nothrow) == nullptr&& handler_calls == 2);

   void *first = operator new(0), *second = operator new(0), *aligned = operator new(1, wide);
   FACT(first != second);
   FACT(reinterpret_cast<uintptr_t>(aligned) % 4096 == 0);
   operator delete(first);
   operator delete(second);
   operator delete(aligned, wide);
   return 0;
}
