// SPDX-License-Identifier: GPL-2.0-or-later
// Looks into the frames of the running thread.

#pragma once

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
} OpenFrame;

// Describes the frame, and steps to its caller. False if there is none, or if this is another stack.
Bool frames_step(UnwindRegs* regs, OpenFrame* frame);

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
