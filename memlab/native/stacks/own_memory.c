// SPDX-License-Identifier: GPL-2.0-or-later
// Reads this process's memory without the risk of a fault.

#include "native/stacks/own_memory.h"

#include "common/system/reading.h"

Bool own_memory_has_page(OwnMemory* memory, Addr address)
{
   if (address >= memory->safe_start && address < memory->safe_end)
      return True;
   Addr last = address | (SMALLEST_PAGE - 1);
   Addr* tested = &memory->tested[last / SMALLEST_PAGE % N_TESTED_PAGES];
   if (*tested != last && !system_can_read(last))
      return False;
   *tested = last;
   return True;
}

// A program may have replaced memcpy, and no read here is as long as a page.
static Bool read_own(Memory* memory, Addr address, void* into, SizeT size)
{
   OwnMemory* own = (OwnMemory*)memory;
   if (!own_memory_has_page(own, address) || !own_memory_has_page(own, address + size - 1))
      return False;
   for (SizeT i = 0; i < size; i++)
      ((UChar*)into)[i] = ((const volatile UChar*)address)[i];
   return True;
}

static Addr unsigned_bits(void)
{
#ifdef __aarch64__
   // xpaclri strips a signature, and does nothing on a CPU that has none. Bit 55 would mean the kernel.
   register Addr bits __asm__("x30") = (1UL << 55) - 1;
   __asm__("hint 7" : "+r"(bits));
   return bits;
#else
   return ~(Addr)0;
#endif
}

void own_memory_open(OwnMemory* memory, Addr safe_start, Addr safe_end)
{
   *memory = (OwnMemory){{{read_own, sizeof(UWord)}, OWN_CPU, unsigned_bits()}, safe_start, safe_end};
}
