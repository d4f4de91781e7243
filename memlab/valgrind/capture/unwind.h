// SPDX-License-Identifier: GPL-2.0-or-later
// Walks a guest stack with one cached rule for each call site, learnt from Valgrind's unwinder.

#pragma once

#include "core/accounts/sites.h"
#include "platform/cpu.h"

// A stack word that a walk depended on.
typedef struct {
   const Addr* slot;
   Addr value;
} StackWord;

typedef struct {
   UInt n_ips;
   Bool is_truncated;
   // If this is set, a walk from the same ip and sp gives the same stack as long as all `words` are
   // unchanged. Check them in order.
   Bool is_repeatable;
   Bool used_first_fp; // the first frame pointer must then be the same too
   UInt n_words;
   Addr ips[MAX_STACK_DEPTH];
   StackWord words[3 * MAX_STACK_DEPTH];
} Walk;

// The first ip is `regs.ip`. The result lasts until the next walk.
const Walk* unwind_walk(UnwindRegs regs, UInt max_ips);

// One step of a walk. False if no simple rule gives the caller.
Bool unwind_to_caller(UnwindRegs* regs);

// For an instruction that has been stepped from: whether its frame always has one size. The return address
// then lies at `ip_offset` from the caller's stack pointer.
Bool unwind_has_fixed_frame(Addr ip, Int* size, Int* ip_offset);

// Panics unless Valgrind's unwinder finds the same frames.
void unwind_check(UnwindRegs start, const Addr* ips, UInt n_ips);

void unwind_forget_code(Addr start, Addr end);

// After any change to the mappings.
void unwind_forget_bounds(void);

// The readable mapping around a stack address, as the half-open range `*low` to `*high`.
void unwind_stack_bounds(Addr sp, Addr* low, Addr* high);
