// SPDX-License-Identifier: GPL-2.0-or-later
// Looks into the frames of the running thread.

#include "losses/frames.h"

#include "capture/objects.h"
#include "capture/stale_slots.h"
#include "platform/registers.h"
#include "platform/tls.h"

// Of a bigger frame, only this much at each end is read. Compilers put the buffers in between.
enum { END_BYTES = 128 * sizeof(UWord) };

Range frames_stack;
FrameShape frames_shapes[N_FRAME_SHAPES];

static void forget_code(Addr start, Addr end)
{
   for (UInt i = 0; i < N_FRAME_SHAPES; i++)
      if (frames_shapes[i].ip - start < end - start)
         frames_shapes[i] = (FrameShape){0};
}

void frames_start(void)
{
   objects_subscribe(NULL, forget_code);
}

Bool frames_step(UnwindRegs* regs, OpenFrame* frame)
{
   UnwindRegs own = *regs;
   if (!frames_are_around(own.sp) || !unwind_to_caller(regs) || regs->sp > frames_stack.end)
      return False;
   *frame = frames_describe(own, regs->sp, regs->ip, spots_routine_at(own.ip));
   FrameShape shape = {own.ip, frame->routine};
   if (unwind_has_fixed_frame(own.ip, &shape.size, &shape.ip_offset))
      frames_shapes[own.ip % N_FRAME_SHAPES] = shape;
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
#pragma GCC unroll 4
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
