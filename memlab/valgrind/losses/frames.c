// SPDX-License-Identifier: GPL-2.0-or-later
// Looks into the frames of the running thread.

#include "losses/frames.h"

#include "capture/stale_slots.h"
#include "platform/registers.h"
#include "platform/tls.h"

// Of a bigger frame, only this much at each end is read. Compilers put the buffers in between.
enum { END_BYTES = 128 * sizeof(UWord) };

Range frames_stack;

Bool frames_step(UnwindRegs* regs, OpenFrame* frame)
{
   UnwindRegs own = *regs;
   if (!frames_are_around(own.sp) || !unwind_to_caller(regs) || regs->sp > frames_stack.end)
      return False;
   Addr top = regs->sp;
   Int fp = own.fp - own.sp <= top - own.sp ? (Int)(own.fp - top) : 0;
   *frame = (OpenFrame){{own.ip, (Int)(own.sp - top), fp}, own.sp, top, regs->ip};
   return True;
}

ALWAYS_INLINE UInt add(Berth* berths, UInt count, UInt room, Berth berth)
{
   if (count < room)
      berths[count++] = berth;
   return count;
}

UInt frames_find(const FrameWords* words, Addr start, SizeT extent, Berth* berths, UInt room)
{
   const GuestState* state = cpu_running_state;
   UInt count = 0;
   UInt kept = 0;
   if (words->registers != NO_REGISTERS) {
#pragma GCC unroll 16
      for (UInt i = 0; i < COUNT_OF(cpu_kept_registers); i++)
         kept |= (UInt)(cpu_register_value(state, cpu_kept_registers[i].number) - start < extent)
            << cpu_kept_registers[i].number;
      for (UInt rest = kept; rest; rest &= rest - 1)
         count = add(berths, count, room, berth_of_register(__builtin_ctz(rest)));
   }
   Addr top = WORD_BELOW(words->top);
   Addr low = MAX_OF(words->low, top - END_BYTES);
   for (Addr high = top; high > words->low; high = MIN_OF(low, words->low + END_BYTES), low = words->low)
      for (const UWord* slot = (const UWord*)high; (Addr)--slot >= low;)
         if (UNLIKELY(*slot - start < extent) && !stale_slots_is_stale(slot))
            count = add(berths, count, room, (Berth)((Addr)slot - words->top));
   if (words->registers == ALL_REGISTERS) {
      UInt all = 0;
#pragma GCC unroll 32
      for (UInt number = 0; number < CPU_N_REGISTERS; number++)
         all |= (UInt)(cpu_register_value(state, number) - start < extent) << number;
      for (UInt rest = all & ~kept; rest; rest &= rest - 1)
         count = add(berths, count, room, berth_of_register(__builtin_ctz(rest)));
   }
   return count;
}
