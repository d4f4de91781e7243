// SPDX-License-Identifier: GPL-2.0-or-later
// Looks into the frames of the running thread.

#pragma once

#include "losses/spots.h"
#include "losses/stories.h"
#include "platform/registers.h"

#include "pub_tool_machine.h"

// The stack that the running thread was started on, below its thread-local variables.
extern Range frames_stack;

ALWAYS_INLINE Bool frames_are_around(Addr address)
{
   return address - frames_stack.start < frames_stack.end - frames_stack.start;
}

typedef struct {
   Moment moment;
   Addr sp, top;
   Addr returns_to;
   const Routine* routine; // NULL without lines
} OpenFrame;

void frames_start(void);

// What is remembered of a frame of a fixed size. Trails ask for the same few frames again and again.
typedef struct {
   Addr ip;
   const Routine* routine;
   Int size, ip_offset;
} FrameShape;

enum { N_FRAME_SHAPES = 1024 };
extern FrameShape frames_shapes[N_FRAME_SHAPES];

// Describes the frame, and steps to its caller. False if there is none, or if this is another stack.
Bool frames_step(UnwindRegs* regs, OpenFrame* frame);

ALWAYS_INLINE OpenFrame frames_describe(UnwindRegs regs, Addr top, Addr returns_to, const Routine* routine)
{
   Int fp = regs.fp - regs.sp <= top - regs.sp ? (Int)(regs.fp - top) : 0;
   return (OpenFrame){{regs.ip, (Int)(regs.sp - top), fp}, regs.sp, top, returns_to, routine};
}

// The same as frames_step, but it stays at the frame.
ALWAYS_INLINE Bool frames_open(UnwindRegs regs, OpenFrame* frame)
{
   const FrameShape* shape = &frames_shapes[regs.ip % N_FRAME_SHAPES];
   Addr top = regs.sp + shape->size;
   if (UNLIKELY(
          shape->ip != regs.ip || !shape->size || !frames_are_around(regs.sp) || top > frames_stack.end))
      return frames_step(&regs, frame);
   *frame =
      frames_describe(regs, top, cpu_call_address(*(const Addr*)(top + shape->ip_offset)), shape->routine);
   return True;
}

typedef enum { NO_REGISTERS, KEPT_REGISTERS, ALL_REGISTERS } Registers;

// Which words of a frame to look at.
typedef struct {
   Registers registers;
   Addr low, top;
} FrameWords;

// Lists the berths of the words that lie within `extent` bytes from `start`. Gives how many.
UInt frames_find(const FrameWords* words, Addr start, SizeT extent, Berth* berths, UInt room);

ALWAYS_INLINE UWord frames_word(Addr top, Berth berth)
{
   return berth_is_register(berth) ? cpu_register_value(cpu_running_state, berth / 2)
                                   : *(const UWord*)(top + berth);
}
