// SPDX-License-Identifier: GPL-2.0-or-later
// Allocates from functions whose names hold '#', the comment character of massif files.
#include "dropin.h"

#include <vector>

template <typename Body> OPAQUE void* call(Body body)
{
   return used(body());
}

int main()
{
   void* first = call([]() OPAQUE { return used(operator new(640000)); });
   void* second = call([]() OPAQUE { return used(operator new[](320000)); });
   std::vector<char> numbers(192000);
   used(numbers.data());
   operator delete(first);
   operator delete[](second);
   return 0;
}
