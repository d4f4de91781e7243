// SPDX-License-Identifier: GPL-2.0-or-later
// Releases blocks of every allocation family with every release function, rightly and wrongly.
#include "dropin.h"

#include <new>

constexpr auto wide = static_cast<std::align_val_t>(64);

FRAME void release_rightly()
{
   free(used(malloc(1)));
   operator delete(used(operator new(2)));
   operator delete(used(operator new(3)), 3);
   operator delete[](used(operator new[](4)));
   operator delete[](used(operator new[](5)), 5);
   operator delete(used(operator new(6, std::nothrow)), std::nothrow);
   operator delete[](used(operator new[](7, std::nothrow)), std::nothrow);
   operator delete(used(operator new(8, wide)), wide);
   operator delete[](used(operator new[](9, wide)), 9, wide);
   operator delete(used(nullptr));
   NO_TAIL_CALL();
}

FRAME void release_wrongly()
{
   operator delete(used(malloc(11)));
   operator delete[](used(malloc(12)));
   free(used(operator new(13)));
   operator delete[](used(operator new(14)));
   free(used(operator new[](15)));
   operator delete(used(operator new[](16)), 16);
   free(used(operator new(17, std::nothrow)));
   operator delete(used(operator new[](18, wide)), wide);
   free(used(realloc(used(operator new(19)), 20)));
   NO_TAIL_CALL();
}

FRAME void repeat_one_mistake(int times)
{
   for (int i = 0; i < times; i++)
      free(used(operator new(21)));
}

FRAME void lose_each_form()
{
   used(operator new(101));
   used(operator new[](102));
   used(operator new(103, std::nothrow));
   used(operator new[](104, std::nothrow));
   used(operator new(105, wide));
   used(operator new[](106, wide));
   used(operator new(107, wide, std::nothrow));
   used(operator new[](108, wide, std::nothrow));
}

int main()
{
   release_rightly();
   release_wrongly();
   repeat_one_mistake(3);
   lose_each_form();
   return 0;
}
