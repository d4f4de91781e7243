// SPDX-License-Identifier: GPL-2.0-or-later
// Walks a guest stack with cached rules.
//
// Valgrind keeps call-frame information to itself, but will apply it to any registers. So a rule is learnt
// by unwinding one made-up frame, in which every word tells where it was loaded from.

#include "capture/unwind.h"

#include "core/support/vector.h"
#include "core/support/word_map.h"
#include "platform/go_frames.h"
#include "platform/internals.h"
#include "platform/signal_frames.h"
#include "platform/system.h"

#include "pub_tool_aspacemgr.h"
#include "pub_tool_options.h"
#include "pub_tool_stacktrace.h"
#include "pub_tool_threadstate.h"

typedef enum {
   RULE_FROM_SP,   // the caller's sp is sp + frame_size
   RULE_FROM_FP,   // the caller's sp is fp + frame_size: alloca, and code with frame pointers
   RULE_REALIGNED, // the caller's sp is saved at fp + frame_size, and its fp at fp: gcc's main on x86
   RULE_SIGNAL,    // the interrupted registers are saved at sp + frame_size
   RULE_ASK_CORE,  // a signal frame on amd64, or a return address that is still in its register
   RULE_GO_CALL,   // Go's runtime calls C from here, and has left the goroutine's stack to do so
   RULE_NO_INFO,   // Valgrind must guess the rest
   RULE_OUTERMOST, // the start of the program, of a thread or of a context
} RuleKind;

// Offsets are from the caller's sp.
typedef struct {
   Int frame_size;
   Int ip_offset;
   Int fp_offsets[CPU_N_FRAME_POINTERS]; // 0 if the function leaves that one alone
   UChar kind;                           // RuleKind
   UChar fp_index;                       // the frame pointer that the kind speaks of
} Rule;

// Where each frame pointer was last loaded from, or NULL if it is as the walk found it.
typedef const Addr* FpSlots[CPU_N_FRAME_POINTERS];

enum {
   PROBE_WORDS = 256,
   PROBE_TAG = 0x100000, // added to each word's own address, so that following one leads outside
   UNRELATED_VALUE = 0x40,
   MAX_SAVED_REGISTERS = 8,
};

static Addr probe[PROBE_WORDS];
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
      // A big new frame may reach into the room that the main stack has yet to grow into.
      if (segment && segment->kind == SkResvn && segment->smode == SmUpper)
         segment = VG_(am_find_nsegment)(segment->end + 1);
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

static Bool is_go_call(Addr ip)
{
   const HChar* name;
   return GO_HAS_FRAME_CHAIN &&
      VG_(get_fnname)(VG_(current_DiEpoch)(), ip, &name) &&
         (VG_STREQ(name, "runtime.asmcgocall") || VG_STREQ(name, "runtime.asmcgocall.abi0"));
}

// The registers of a made-up frame, all useless.
static UnwindRegs probe_frame(Addr ip)
{
   for (UInt i = 0; i < PROBE_WORDS && !probe[PROBE_WORDS - 1]; i++)
      probe[i] = (Addr)&probe[i] + PROBE_TAG;
   UnwindRegs regs = {.ip = ip, .sp = UNRELATED_VALUE};
   for (UInt i = 0; i < CPU_N_FRAME_POINTERS; i++)
      *cpu_frame_pointer(&regs, i) = UNRELATED_VALUE;
   return regs;
}

// Where a word of the probe lies below the caller's sp; 0 for any other value.
static Int offset_of_probe_word(Addr value, Addr caller_sp)
{
   Addr slot = value - PROBE_TAG;
   return slot - (Addr)probe < sizeof probe && slot < caller_sp ? (Int)(slot - caller_sp) : 0;
}

// Fills in the rule's offsets, if the made-up frame unwinds to `caller_sp`.
static Bool read_offsets(UnwindRegs regs, Addr caller_sp, Rule* rule)
{
   UnwindRegs caller = regs;
   if (!VG_(use_CF_info)(&caller, (Addr)probe, (Addr)probe + sizeof probe) || caller.sp != caller_sp)
      return False;
   for (UInt i = 0; i < CPU_N_FRAME_POINTERS; i++) {
      Addr fp = *cpu_frame_pointer(&caller, i);
      rule->fp_offsets[i] = offset_of_probe_word(fp, caller_sp);
      if (!rule->fp_offsets[i] && fp != *cpu_frame_pointer(&regs, i))
         return False;
   }
   rule->ip_offset = offset_of_probe_word(caller.ip, caller_sp);
   return rule->ip_offset != 0;
}

// Tests the guess that the caller's sp is `frame_size` above the one register.
static Bool try_rule(Addr ip, RuleKind kind, UInt fp_index, Word frame_size, Rule* rule)
{
   *rule = (Rule){.frame_size = (Int)frame_size, .kind = kind, .fp_index = fp_index};
   if (frame_size != rule->frame_size)
      return False;
   // The probe may be shorter than the frame. Registers are saved at its top, but on arm64 near its bottom.
   const Addr bases[] = {(Addr)&probe[PROBE_WORDS - 1] - frame_size, (Addr)probe};
   for (UInt i = 0; i < COUNT_OF(bases); i++) {
      UnwindRegs regs = probe_frame(ip);
      *(kind == RULE_FROM_SP ? &regs.sp : cpu_frame_pointer(&regs, fp_index)) = bases[i];
      if (read_offsets(regs, bases[i] + frame_size, rule))
         return True;
   }
   return False;
}

// Tests each of the words below the frame pointer for being the caller's sp.
static Bool try_realigned(Addr ip, Rule* rule)
{
   UnwindRegs regs = probe_frame(ip);
   Addr* fp = &probe[PROBE_WORDS / 2];
   Addr caller_sp = (Addr)&probe[PROBE_WORDS - 1];
   *cpu_frame_pointer(&regs, 0) = (Addr)fp;
   for (Addr* slot = fp - 1; slot >= fp - MAX_SAVED_REGISTERS; slot--) {
      *rule = (Rule){.frame_size = (Int)((Addr)slot - (Addr)fp), .kind = RULE_REALIGNED};
      *slot = caller_sp;
      Bool fits = read_offsets(regs, caller_sp, rule) && caller_sp + rule->fp_offsets[0] == (Addr)fp;
      *slot = (Addr)slot + PROBE_TAG;
      if (fits)
         return True;
   }
   return False;
}

static NEVER_INLINE Rule learn_rule(UnwindRegs regs, Addr low, Addr high)
{
   if (is_outermost(regs.ip))
      return (Rule){.kind = RULE_OUTERMOST};
   if (is_go_call(regs.ip))
      return (Rule){.kind = RULE_GO_CALL};
   Addr next = regs.ip + 1;
   if (system_is_readable(next, SIGRETURN_CODE_SIZE) &&
      signal_context_offset((const UChar*)next) != NOT_SIGRETURN)
      return (Rule){.frame_size = signal_context_offset((const UChar*)next), .kind = RULE_SIGNAL};
   UnwindRegs caller = regs;
   if (!VG_(use_CF_info)(&caller, low, high))
      return (Rule){.kind = RULE_NO_INFO};
   Rule rule;
   if (try_rule(regs.ip, RULE_FROM_SP, 0, (Word)(caller.sp - regs.sp), &rule))
      return rule;
   for (UInt i = 0; i < CPU_N_FRAME_POINTERS; i++)
      if (try_rule(regs.ip, RULE_FROM_FP, i, (Word)(caller.sp - *cpu_frame_pointer(&regs, i)), &rule))
         return rule;
   return !CPU_HAS_LINK_REGISTER && try_realigned(regs.ip, &rule) ? rule : (Rule){.kind = RULE_ASK_CORE};
}

ALWAYS_INLINE Rule* rule_for(const UnwindRegs* regs, Addr low, Addr high)
{
   UWord number = word_map_get(&rule_numbers, regs->ip);
   if (UNLIKELY(!number)) {
      vector_push(&rules, learn_rule(*regs, low, high));
      number = *word_map_slot(&rule_numbers, regs->ip) = rules.count;
   }
   return &rules.items[number - 1];
}

static UInt core_walk(const UnwindRegs* regs, Addr* ips, UInt max_ips, Addr high)
{
   UnwindStart start = cpu_unwind_start(regs);
   return VG_(get_StackTrace_wrk)(VG_(get_running_tid)(), ips, max_ips, NULL, NULL, &start, high - 1);
}

// Lets Valgrind go on from the last frame found.
static void finish_with_core(const UnwindRegs* regs, UInt max_ips, Addr high)
{
   UInt last = walk.n_ips - 1;
   walk.n_ips = last + core_walk(regs, &walk.ips[last], max_ips - last, high);
   walk.ips[last] = regs->ip; // Valgrind clears the bit that stands for Thumb
   walk.is_truncated = walk.n_ips == max_ips;
   walk.is_repeatable = False;
}

// Go links its frames by their frame pointers. The chain ends where it leaves the goroutine's stack.
static NEVER_INLINE void finish_in_go(const UnwindRegs* regs, UInt max_ips)
{
   walk.is_repeatable = False;
   Addr low;
   Addr high;
   Addr fp = go_first_frame(regs);
   unwind_stack_bounds(fp, &low, &high);
   while (fp >= low && fp < high && high - fp >= sizeof(GoFrame) && fp % sizeof(Addr) == 0) {
      const GoFrame* frame = (const GoFrame*)fp;
      const NSegment* code = VG_(am_find_nsegment)(frame->return_address);
      if (!code || !code->hasX)
         break;
      if (walk.n_ips == max_ips) {
         walk.is_truncated = True;
         break;
      }
      walk.ips[walk.n_ips++] = cpu_call_address(frame->return_address);
      low = fp + sizeof(GoFrame);
      fp = frame->caller;
   }
}

static Bool step_with_core(UnwindRegs* regs, Addr* low, Addr* high)
{
   UnwindRegs callee = *regs;
   walk.is_repeatable = False;
   if (!VG_(use_CF_info)(regs, *low, *high))
      return False;
   // Only a function that has its return address in a register can do without a frame.
   if (regs->sp == callee.sp && (!CPU_HAS_LINK_REGISTER || cpu_call_address(regs->ip) == callee.ip))
      return False;
   // A signal frame can lead to another stack.
   unwind_stack_bounds(regs->sp, low, high);
   return *high != 0;
}

static Bool step_over_signal(UnwindRegs* regs, const Rule* rule, Addr* low, Addr* high)
{
   walk.is_repeatable = False;
   if (regs->sp < *low || *high - regs->sp < rule->frame_size + sizeof(struct vki_sigcontext))
      return False;
   *regs = signal_interrupted_frame((const struct vki_sigcontext*)(regs->sp + rule->frame_size));
   unwind_stack_bounds(regs->sp, low, high);
   return *high != 0 && regs->ip != 0;
}

ALWAYS_INLINE Addr depend_on(const Addr* slot)
{
   walk.words[walk.n_words++] = (StackWord){slot, *slot};
   return *slot;
}

ALWAYS_INLINE Addr depend_on_fp(UnwindRegs* regs, FpSlots fp_slots, UInt index)
{
   if (fp_slots[index])
      return walk.is_repeatable ? depend_on(fp_slots[index]) : *cpu_frame_pointer(regs, index);
   if (index == cpu_index_of_fp(regs))
      walk.used_first_fp = True;
   else
      walk.is_repeatable = False;
   return *cpu_frame_pointer(regs, index);
}

// False, with the registers unchanged, if the frame does not lie within the stack.
ALWAYS_INLINE Bool step_with_rule(UnwindRegs* regs, const Rule* rule, FpSlots fp_slots, Addr low, Addr high)
{
   Addr base = regs->sp;
   if (rule->kind != RULE_FROM_SP)
      base = depend_on_fp(regs, fp_slots, CPU_N_FRAME_POINTERS > 1 ? rule->fp_index : 0);
   Addr caller_sp = base + rule->frame_size;
   Addr fp_base = caller_sp;
   if (UNLIKELY(rule->kind == RULE_REALIGNED)) {
      if (caller_sp < low || caller_sp > base || base > high - sizeof(Addr))
         return False;
      caller_sp = depend_on((const Addr*)caller_sp);
      fp_base = base - rule->fp_offsets[0];
   }
   Bool is_inside = caller_sp > regs->sp && caller_sp <= high && caller_sp + rule->ip_offset >= low;
   for (UInt i = 0; i < CPU_N_FRAME_POINTERS; i++)
      is_inside &= fp_base + rule->fp_offsets[i] >= low;
   if (UNLIKELY(!is_inside))
      return False;

   for (UInt i = 0; i < CPU_N_FRAME_POINTERS; i++) {
      if (rule->fp_offsets[i]) {
         fp_slots[i] = (const Addr*)(fp_base + rule->fp_offsets[i]);
         *cpu_frame_pointer(regs, i) = *fp_slots[i];
      }
   }
   cpu_unwind_to(regs, depend_on((const Addr*)(caller_sp + rule->ip_offset)));
   regs->sp = caller_sp;
   return True;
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

   FpSlots fp_slots = {NULL};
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
         if (walk.n_ips == n_known && (regs.fp == 0 || !CPU_CORE_GUESSES_FRAMES))
            rule->kind = RULE_OUTERMOST;
         break;
      }
      if (UNLIKELY(rule->kind == RULE_GO_CALL)) {
         finish_in_go(&regs, max_ips);
         break;
      }
      if (UNLIKELY(rule->kind == RULE_SIGNAL)) {
         if (!step_over_signal(&regs, rule, &low, &high))
            break;
         walk.ips[walk.n_ips++] = regs.ip; // not a return address
         continue;
      }
      if (UNLIKELY(rule->kind == RULE_ASK_CORE)) {
         if (!step_with_core(&regs, &low, &high))
            break;
      } else if (UNLIKELY(!step_with_rule(&regs, rule, fp_slots, low, high))) {
         finish_with_core(&regs, max_ips, high);
         break;
      }
      if (regs.ip <= 1)
         break;
      walk.ips[walk.n_ips++] = regs.ip = cpu_call_address(regs.ip);
   }
   return &walk;
}

Bool unwind_to_caller(UnwindRegs* regs)
{
   Addr low;
   Addr high;
   unwind_stack_bounds(regs->sp, &low, &high);
   if (!high)
      return False;
   const Rule* rule = rule_for(regs, low, high);
   walk.n_words = 0;
   Bool has_stepped = rule->kind <= RULE_REALIGNED
      ? step_with_rule(regs, rule, (FpSlots){NULL}, low, high)
      : rule->kind == RULE_ASK_CORE && CPU_HAS_LINK_REGISTER && step_with_core(regs, &low, &high);
   regs->ip = cpu_call_address(regs->ip);
   return has_stepped;
}

Bool unwind_has_fixed_frame(Addr ip, Int* size, Int* ip_offset)
{
   UWord number = word_map_get(&rule_numbers, ip);
   if (!number || rules.items[number - 1].kind != RULE_FROM_SP)
      return False;
   *size = rules.items[number - 1].frame_size;
   *ip_offset = rules.items[number - 1].ip_offset;
   return True;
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
      if (i > 0 && ips[i] != expected[i]) {
         VG_(umsg)("The cached stack:\n");
         VG_(pp_StackTrace)(VG_(current_DiEpoch)(), (Addr*)ips, n_ips);
         VG_(umsg)("The core's:\n");
         VG_(pp_StackTrace)(VG_(current_DiEpoch)(), expected, n_expected);
         VG_(tool_panic)("a cached stack differs from the core's");
      }
      // Valgrind follows a signal frame only on amd64, and never goes on to another stack.
      UWord number = word_map_get(&rule_numbers, ips[i]);
      RuleKind kind = number ? rules.items[number - 1].kind : RULE_FROM_SP;
      if (sps[i] < low || sps[i] >= high || kind == RULE_SIGNAL || kind == RULE_GO_CALL)
         return;
   }
}
