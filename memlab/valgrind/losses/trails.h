// SPDX-License-Identifier: GPL-2.0-or-later
// Follows a block that only locals may be holding, from frame to frame, and writes its story.
//
// Such a block has a trail, which stands in one frame. memlab looks at that frame whenever a call returns
// into it, and moves the trail to the caller when the frame ends. Most trails end soon, because their block
// is freed or stored in an older one.

#pragma once

#include "losses/frames.h"
#include "losses/notes.h"

// A return or a jump that leaves the stack pointer at or above this must call trails_arrive.
extern Addr trails_alert;

// No trail of the running thread stands in a frame below this.
extern Addr trails_floor;

void trails_start(void);
void trails_create_thread(ThreadId tid);
void trails_resume_thread(ThreadId tid);
void trails_end_thread(ThreadId tid);

// In the allocator's function, whose caller has this stack pointer.
void trails_begin_at_birth(const NotedBlock* block, Site* site, Addr caller_sp);

// `drop` is NULL if the pointer has turned up in the frame for an unknown reason.
void trails_begin(
   const NotedBlock* block, Site* stack, const Drop* drop, UnwindRegs regs, Registers registers);

// Whether the block has been followed ever since it was allocated.
Bool trails_is_since_birth(const Note* note);

// Ends the block's trail, and keeps nothing of it.
void trails_cancel(Note* note);

// A store is about to replace the block's pointer in a slot of the stack.
void trails_note_overwrite(const Note* note, Addr slot, UnwindRegs regs);

// For translated code. `from` is the instruction that returned, or 0 after a jump.
void trails_arrive(Addr target, Addr sp, Addr from);

// A function is about to leave frames without returning from them.
void trails_note_leap(FrameEnd end, UnwindRegs regs);

// Makes the story so far the block's news. The trail goes on.
void trails_tell(Note* note);
