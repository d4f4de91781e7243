// SPDX-License-Identifier: GPL-2.0-or-later
// From the guest's registers to the site of its stack.
//
// Most calls repeat a stack that was seen at the same stack pointer before. It is then enough to check that
// the same return addresses are still in the same places. The CPU can make those loads in parallel, while
// each load of a walk must wait for the one before.

#pragma once

#include "capture/unwind.h"
#include "core/support/word_map.h"
#include "heap/accounts.h"

typedef struct KnownStack {
   struct KnownStack* next; // in its bucket, most recently used first
   Addr ip, sp;
   const Callee* callee;
   const Heap* heap;
   Addr fp, fp_mask; // the mask is 0 where fp does not matter
   Site* site;
   UInt n_words;
   StackWord words[];
} KnownStack;

enum { N_KNOWN_STACK_BUCKETS = 1 << 14 };
extern KnownStack* known_stacks[N_KNOWN_STACK_BUCKETS];

void site_lookup_start(void);

// Makes stacks at least this deep from now on.
void site_lookup_need_depth(UInt n_ips);

// While this is on, new blocks of the main heap go to `ignored_heap`.
void site_lookup_ignore_all(Bool ignores);

// For when a stack may now lead to another site, as after a fork or a dlclose.
void site_lookup_forget_all(void);

ALWAYS_INLINE Bool known_stack_holds(
   const KnownStack* known, const Heap* heap, const Callee* callee, UnwindRegs regs)
{
   if (known->ip != regs.ip || known->sp != regs.sp || known->callee != callee || known->heap != heap ||
      ((known->fp ^ regs.fp) & known->fp_mask))
      return False;
   // In order: each word is known to be on the stack only once those before it have matched.
   for (UInt i = 0; i < known->n_words; i++)
      if (*known->words[i].slot != known->words[i].value)
         return False;
   return True;
}

Site* site_lookup_slowly(KnownStack** bucket, Heap* heap, const Callee* callee, const UnwindRegs* regs);

ALWAYS_INLINE Site* site_of_stack(Heap* heap, const Callee* callee, UnwindRegs regs)
{
   KnownStack** bucket = &known_stacks[hash_word(regs.ip ^ (ULong)regs.sp << 20) % N_KNOWN_STACK_BUCKETS];
   if (LIKELY(*bucket && known_stack_holds(*bucket, heap, callee, regs)))
      return (*bucket)->site;
   UnwindRegs start = regs;
   return site_lookup_slowly(bucket, heap, callee, &start);
}

// The same, out of line, and checked under --check-unwind=yes.
Site* site_of_stack_checked(Heap* heap, const Callee* callee, UnwindRegs regs);

// The frame at which a thread is stopped, in a client request or a system call.
UnwindRegs thread_frame(ThreadId tid);

Site* site_ignored_twin(Site* site);
