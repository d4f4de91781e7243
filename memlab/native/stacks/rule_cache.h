// SPDX-License-Identifier: GPL-2.0-or-later
// A short rule for each return address, shared by all threads. Almost every frame can be left with just the
// stack pointer and the frame pointer.

#pragma once

#include "image/unwinding/step.h"
#include "native/stacks/start.h"

typedef enum {
   QUICK_UNKNOWN,
   QUICK_FROM_SP,   // the caller's sp is sp + frame_size
   QUICK_FROM_FP,   // the caller's sp is fp + frame_size
   QUICK_REALIGNED, // the caller's sp is saved at fp + frame_size, and its fp at fp
   QUICK_GUESSED,   // it has no rules, so this is QUICK_FROM_FP if the result makes sense
   QUICK_OUTERMOST,
   QUICK_NONE, // it takes the general unwinder
} QuickKind;

#ifdef __arm__
typedef signed char FpOffset;
#else
typedef short FpOffset;
#endif

// The offsets are in words, from the caller's sp.
typedef union {
   struct {
      UInt kind : 3; // QuickKind
      UInt fp_index : 1;
      UInt may_be_made_up : 1; // no call comes before this return address
      Int frame_size : 27;
      short ip_offset;
      FpOffset fp_offsets[N_FRAME_POINTERS]; // 0 if the function leaves that one alone
   };
   ULong bits;
} QuickRule;

// Threads write entries with no lock, so a reader may get the halves of two. The check then fails.
typedef struct {
   ULong check, rule;
} RuleEntry;

enum { RULE_SET_BITS = 14, N_RULE_WAYS = 2 };

extern RuleEntry rule_cache[1 << RULE_SET_BITS][N_RULE_WAYS];

ALWAYS_INLINE UInt frame_pointer_register(UInt index)
{
   return N_FRAME_POINTERS > 1 && index == 0 ? 7 : cpu_facts(OWN_CPU).fp;
}

ALWAYS_INLINE RuleEntry* rule_set_of(Addr return_address)
{
   return rule_cache[(return_address ^ return_address >> RULE_SET_BITS) % (1 << RULE_SET_BITS)];
}

ALWAYS_INLINE ULong rule_scrambled(ULong rule)
{
   return rule * 0x9E3779B97F4A7C15ULL;
}

QuickRule rule_cache_learn(Unwinder* unwinder, Addr return_address);

// An empty entry fits the address 0, and gives QUICK_UNKNOWN.
ALWAYS_INLINE QuickRule rule_cache_get(Unwinder* unwinder, Addr return_address)
{
   const RuleEntry* set = rule_set_of(return_address);
   for (UInt way = 0; way < N_RULE_WAYS; way++) {
      ULong rule = __atomic_load_n(&set[way].rule, __ATOMIC_RELAXED);
      if (LIKELY(__atomic_load_n(&set[way].check, __ATOMIC_RELAXED) - rule_scrambled(rule) == return_address))
         return (QuickRule){.bits = rule};
   }
   return rule_cache_learn(unwinder, return_address);
}

void rule_cache_forget(Addr code_start, Addr code_end);
