// SPDX-License-Identifier: GPL-2.0-or-later
// Walks a guest stack with cached rules.
//
// The core keeps call-frame information to itself, but will apply it to any registers. So a rule is learnt
// by unwinding one made-up frame, in which every word tells where it was loaded from.

#include "capture/unwind.h"

#include "platform/internals.h"
#include "support/vector.h"
#include "support/word_map.h"

#include "pub_tool_aspacemgr.h"
#include "pub_tool_options.h"
#include "pub_tool_stacktrace.h"
#include "pub_tool_threadstate.h"

typedef enum {
   RULE_FROM_SP,   // the caller's sp is sp + frame_size
   RULE_FROM_FP,   // the caller's sp is fp + frame_size: alloca, and code with frame pointers
   RULE_ASK_CORE,  // an expression: a signal frame or a realigned stack
   RULE_NO_INFO,   // the core must guess the rest
   RULE_OUTERMOST, // the start of the program, of a thread or of a context
} RuleKind;

// Offsets are from the caller's sp.
typedef struct {
   Int frame_size;
   Short ip_offset;
   Short fp_offset; // 0 if the function leaves fp alone
   RuleKind kind;
} Rule;

enum {
   PROBE_WORDS = 256,
   PROBE_TAG = 0x100000, // added to each word's own address, so that following one leads outside
   UNRELATED_VALUE = 0x40,
};

static VECTOR(Rule) rules;
static WordMap rule_numbers; // by ip, counted from 1
static Addr bounds_low, bounds_high;
static Walk walk;

void unwind_forget_bounds(void)
{
   bounds_low = bounds_high = 0;
}

void unwind_stack_bounds(Addr sp, Addr* low, Addr* high)
{
   if (UNLIKELY(sp < bounds_low || sp >= bounds_high)) {
      const NSegment* segment = VG_(am_find_nsegment)(sp);
      Bool is_usable = segment && segment->hasR && segment->hasW;
      bounds_low = is_usable ? segment->start : 0;
      bounds_high = is_usable ? segment->end + 1 : 0;
   }
   *low = bounds_low;
   *high = bounds_high;
}

void unwind_forget_code(Addr start, Addr end)
{
   word_map_remove_range(&rule_numbers, start, end);
}

static Bool is_outermost(Addr ip)
{
   static const HChar* const names[] = {
      "_start", "clone", "__clone", "clone3", "__clone3", "__start_context"};
   const HChar* name;
   if (!VG_(get_fnname)(VG_(current_DiEpoch)(), ip, &name))
      return False;
   if (!VG_(clo_show_below_main) &&
          VG_(get_fnname_kind_from_IP)(VG_(current_DiEpoch)(), ip) == Vg_FnNameBelowMain)
      return True;
   VG_(get_fnname)(VG_(current_DiEpoch)(), ip, &name);
   for (UInt i = 0; i < COUNT_OF(names); i++)
      if (VG_(strcmp)(name, names[i]) == 0)
         return True;
   return False;
}

// Tests the guess that the caller's sp is `frame_size` above the one register, with the other made useless.
static Bool try_rule(Addr ip, RuleKind kind, Word frame_size, Rule* rule)
{
   static Addr probe[PROBE_WORDS];
   for (UInt i = 0; i < PROBE_WORDS && !probe[PROBE_WORDS - 1]; i++)
      probe[i] = (Addr)&probe[i] + PROBE_TAG;
   Addr caller_sp = (Addr)&probe[PROBE_WORDS - 1];

   UnwindRegs regs = {.ip = ip, .sp = UNRELATED_VALUE, .fp = UNRELATED_VALUE};
   *(kind == RULE_FROM_SP ? &regs.sp : &regs.fp) = caller_sp - frame_size;
   Addr fp = regs.fp;
   if (frame_size != (Int)frame_size ||
      !VG_(use_CF_info)(&regs, (Addr)probe, caller_sp + sizeof(Addr)) || regs.sp != caller_sp)
      return False;

   Addr ip_depth = caller_sp - (regs.ip - PROBE_TAG);
   Addr fp_depth = regs.fp == fp ? 0 : caller_sp - (regs.fp - PROBE_TAG);
   *rule = (Rule){(Int)frame_size, (Short)-ip_depth, (Short)-fp_depth, kind};
   return ip_depth > 0 && ip_depth < sizeof probe && fp_depth < sizeof probe &&
      (fp_depth > 0 || regs.fp == fp);
}

static Rule learn_rule(const UnwindRegs* regs, Addr low, Addr high)
{
   if (is_outermost(regs->ip))
      return (Rule){.kind = RULE_OUTERMOST};
   UnwindRegs caller = *regs;
   if (!VG_(use_CF_info)(&caller, low, high))
      return (Rule){.kind = RULE_NO_INFO};
   Rule rule;
   if (try_rule(regs->ip, RULE_FROM_SP, (Word)(caller.sp - regs->sp), &rule) ||
      try_rule(regs->ip, RULE_FROM_FP, (Word)(caller.sp - regs->fp), &rule))
      return rule;
   return (Rule){.kind = RULE_ASK_CORE};
}

ALWAYS_INLINE Rule* rule_for(const UnwindRegs* regs, Addr low, Addr high)
{
   UWord number = word_map_get(&rule_numbers, regs->ip);
   if (UNLIKELY(!number)) {
      vector_push(&rules, learn_rule(regs, low, high));
      number = *word_map_slot(&rule_numbers, regs->ip) = rules.count;
   }
   return &rules.items[number - 1];
}

static UInt core_walk(const UnwindRegs* regs, Addr* ips, UInt max_ips, Addr high)
{
   UnwindStart start = cpu_unwind_start(regs);
   return VG_(get_StackTrace_wrk)(VG_(get_running_tid)(), ips, max_ips, NULL, NULL, &start, high - 1);
}

// Lets the core go on from the last frame found.
static void finish_with_core(const UnwindRegs* regs, UInt max_ips, Addr high)
{
   UInt last = walk.n_ips - 1;
   walk.n_ips = last + core_walk(regs, &walk.ips[last], max_ips - last, high);
   walk.is_truncated = walk.n_ips == max_ips;
   walk.is_repeatable = False;
}

static Bool step_with_core(UnwindRegs* regs, Addr* low, Addr* high)
{
   Addr sp = regs->sp;
   walk.is_repeatable = False;
   if (!VG_(use_CF_info)(regs, *low, *high) || regs->sp == sp)
      return False;
   // A signal frame can lead to another stack.
   unwind_stack_bounds(regs->sp, low, high);
   return *high != 0;
}

ALWAYS_INLINE Addr depend_on(const Addr* slot)
{
   walk.words[walk.n_words++] = (StackWord){slot, *slot};
   return *slot;
}

const Walk* unwind_walk(UnwindRegs regs, UInt max_ips)
{
   Addr low;
   Addr high;
   unwind_stack_bounds(regs.sp, &low, &high);
   walk.n_ips = 1;
   walk.n_words = 0;
   walk.ips[0] = regs.ip;
   walk.is_repeatable = True;
   walk.is_truncated = walk.used_first_fp = False;
   if (!high || !regs.ip) {
      walk.is_repeatable = False;
      return &walk;
   }
   if (UNLIKELY(VG_(clo_merge_recursive_frames) > 0)) {
      finish_with_core(&regs, max_ips, high);
      return &walk;
   }

   const Addr* fp_slot = NULL; // where fp was last loaded from
   for (;;) {
      Rule* rule = rule_for(&regs, low, high);
      if (rule->kind == RULE_OUTERMOST)
         break;
      if (walk.n_ips == max_ips) {
         walk.is_truncated = True;
         break;
      }
      if (UNLIKELY(rule->kind == RULE_NO_INFO)) {
         UInt n_known = walk.n_ips;
         finish_with_core(&regs, max_ips, high);
         // The ABI marks the outermost frame with a zero fp, which helps where it has no name.
         if (walk.n_ips == n_known && regs.fp == 0)
            rule->kind = RULE_OUTERMOST;
         break;
      }
      if (UNLIKELY(rule->kind == RULE_ASK_CORE)) {
         if (!step_with_core(&regs, &low, &high))
            break;
      } else {
         Addr base = regs.sp;
         if (rule->kind == RULE_FROM_FP) {
            base = fp_slot && walk.is_repeatable ? depend_on(fp_slot) : regs.fp;
            walk.used_first_fp |= !fp_slot;
         }
         Addr caller_sp = base + rule->frame_size;
         if (UNLIKELY(caller_sp <= regs.sp || caller_sp > high ||
                caller_sp + MIN_OF(rule->ip_offset, rule->fp_offset) < low)) {
            finish_with_core(&regs, max_ips, high);
            break;
         }
         if (rule->fp_offset) {
            fp_slot = (const Addr*)(caller_sp + rule->fp_offset);
            regs.fp = *fp_slot;
         }
         regs.ip = depend_on((const Addr*)(caller_sp + rule->ip_offset));
         regs.sp = caller_sp;
      }
      if (regs.ip <= 1)
         break;
      // Step back into the call instruction: the one after it may belong to another line or function.
      walk.ips[walk.n_ips++] = --regs.ip;
   }
   return &walk;
}

void unwind_check(UnwindRegs start, const Addr* ips, UInt n_ips)
{
   Addr low;
   Addr high;
   Addr expected[MAX_STACK_DEPTH];
   unwind_stack_bounds(start.sp, &low, &high);
   if (!high)
      return;
   Addr sps[MAX_STACK_DEPTH];
   UnwindStart core_start = cpu_unwind_start(&start);
   UInt n_expected =
      VG_(get_StackTrace_wrk)(VG_(get_running_tid)(), expected, n_ips, sps, NULL, &core_start, high - 1);
   for (UInt i = 0; i < n_expected; i++) {
      if (ips[i] != expected[i]) {
         VG_(umsg)("The cached stack:\n");
         VG_(pp_StackTrace)(VG_(current_DiEpoch)(), (Addr*)ips, n_ips);
         VG_(umsg)("The core's:\n");
         VG_(pp_StackTrace)(VG_(current_DiEpoch)(), expected, n_expected);
         VG_(tool_panic)("a cached stack differs from the core's");
      }
      // The core cannot follow a signal frame on to another stack.
      if (sps[i] < low || sps[i] >= high)
         return;
   }
}
