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

UWord frames_word(Addr top, Berth berth)
{
   return berth_is_register(berth) ? cpu_register_value(cpu_running_state, berth / 2)
                                   : *(const UWord*)(top + berth);
}

typedef struct {
   Addr start;
   SizeT extent;
   Berth* berths;
   UInt count, room;
} Finds;

static void add(Finds* finds, Berth berth)
{
   for (UInt i = 0; i < finds->count; i++)
      if (finds->berths[i] == berth)
         return;
   if (finds->count < finds->room)
      finds->berths[finds->count++] = berth;
}

ALWAYS_INLINE void find_in_register(Finds* finds, UInt number)
{
   if (cpu_register_value(cpu_running_state, number) - finds->start < finds->extent)
      add(finds, berth_of_register(number));
}

ALWAYS_INLINE void find_in_slots(Finds* finds, Addr low, Addr high, Addr top)
{
   const Addr start = finds->start;
   const SizeT extent = finds->extent;
   for (const UWord* slot = (const UWord*)WORD_BELOW(high); (Addr)--slot >= low;)
      if (UNLIKELY(*slot - start < extent) && !stale_slots_is_stale(slot))
         add(finds, (Berth)((Addr)slot - top));
}

UInt frames_find(const FrameWords* words, Addr start, SizeT extent, Berth* berths, UInt count, UInt room)
{
   Finds finds = {start, extent, berths, count, room};
#pragma GCC unroll 16
   for (UInt i = 0; i < COUNT_OF(cpu_kept_registers); i++)
      if (words->registers != NO_REGISTERS)
         find_in_register(&finds, cpu_kept_registers[i].number);
   Addr middle = MAX_OF(words->low, words->top - END_BYTES);
   find_in_slots(&finds, middle, words->top, words->top);
   find_in_slots(&finds, words->low, MIN_OF(middle, words->low + END_BYTES), words->top);
   for (UInt number = 0; words->registers == ALL_REGISTERS && number < CPU_N_REGISTERS; number++)
      find_in_register(&finds, number);
   return finds.count;
}
