// SPDX-License-Identifier: GPL-2.0-or-later
// Loses one block from each operator new, and frees one through each operator delete.

#include <new>

#include "testing.h"

constexpr std::align_val_t wide{256};

OWN_FRAME static void lose_each()
{
   USE(operator new(2001));
   USE(operator new[](2002));
   USE(operator new(2003, std::nothrow));
   USE(operator new[](2004, std::nothrow));
   USE(operator new(2048, wide));
   USE(operator new[](2304, wide));
   USE(operator new(2560, wide, std::nothrow));
   USE(operator new[](2816, wide, std::nothrow));
   USE(operator new (2005, std::align_val_t{64}));
}

OWN_FRAME static void delete_each()
{
   operator delete(operator new(10));
   operator delete[](operator new[](10));
   operator delete(operator new(10), 10);
   operator delete[](operator new[](10), 10);
   operator delete(operator new(10, std::nothrow), std::nothrow);
   operator delete[](operator new[](10, std::nothrow), std::nothrow);
   operator delete(operator new(256, wide), wide);
   operator delete[](operator new[](256, wide), wide);
   operator delete(operator new(256, wide), 256, wide);
   operator delete[](operator new[](256, wide), 256, wide);
   operator delete(operator new(256, wide, std::nothrow), wide, std::nothrow);
   operator delete[](operator new[](256, wide, std::nothrow), wide, std::nothrow);
   operator delete(nullptr);
   operator delete[](nullptr);
}

int main()
{
   delete_each();
   lose_each();
   return 0;
}
